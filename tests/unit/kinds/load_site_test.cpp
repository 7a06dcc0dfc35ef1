#include <doctest/doctest.h>

#include "engine/base/text.hpp"
#include "tests/unit/kinds/memory_site.hpp"

namespace rackform::testing {
namespace {

using Texts = std::vector<std::string>;

std::string settingsText(const Site& site, const std::string& device) {
  std::string text;
  for (const auto& setting : site.settingsOf(device)) {
    text += setting.path + "=" + setting.value + "\n";
  }
  return text;
}

TEST_CASE("the example loads, with the built-in catalog beneath it") {
  const Site site = loadSite(RACKFORM_SOURCE_DIR "/examples/two-racks");
  CHECK(site.name == "two-racks");
  CHECK(site.warnings.empty());
  CHECK(site.inventory.devices().size() == 71);

  const Device& tray = site.inventory.at("r002-c09");
  CHECK(tray.bmc.origin() == "https://127.20.2.9:18443");
  CHECK(tray.slot == 18);
  CHECK(tray.gpus == 4);
  CHECK(tray.labels ==
        Labels{{"model", "gb300-nvl72"}, {"rack", "r002"}, {"role", "compute"}, {"row", "a"}});
  CHECK(tray.origin.file == RACKFORM_SOURCE_DIR "/examples/two-racks/racks.yaml");

  const MachineIntent& machine = site.machines.at(tray.name);
  CHECK(machine.power == Power::On);
  CHECK(machine.bootOrder == Texts{"pxe", "disk"});
  CHECK(machine.access->factoryPassword.value_or(SecretRef{}).name == "BMC_FACTORY_PASSWORD");
  CHECK(machine.accounts.at(0).role == "ReadOnly");
  CHECK(site.baselines.at(machine.firmware).bundles.at(1).file ==
        site.directory / "firmware/gb300-bios.bin");

  const auto& recipe = site.builders.at(machine.defaultBuilder).recipe;
  REQUIRE(recipe.size() == 3);
  CHECK(recipe[1].afterActivation);
  CHECK(recipe[1].activation == Activation::AuxCycle);
  CHECK(recipe[2].restartsBmc);
  CHECK(recipe[2].activation == Activation::None);
}

TEST_CASE("one document makes 1,280 racks that share their access") {
  const Site site = loadBesideSite(document("Rack", "r[0001-1280]", R"({model: gb300-nvl72,
      compute: {bmc: "c[1-18].r{rack}.example"}, switches: {bmc: "[fd00::{rack}:[1-9]]:8443"},
      powerShelves: {bmc: ["p[1-7].r{rack}.example", "last.r{rack}.example"]}})"));
  CHECK(site.inventory.racks().size() == 1280);
  CHECK(site.machines.size() == 1280 * 35);
  CHECK(site.inventory.at("r0020-s09").bmc.origin() == "https://[fd00::20:9]:8443");
  CHECK(site.inventory.at("r1280-p08").bmc.host == "last.r1280.example");
  CHECK(site.machines.at("r0001-c01").access == site.machines.at("r1280-p08").access);
}

TEST_CASE("a tray beats its rack, which beats the document, in any order") {
  Texts overrides{
      R"(r2-c07: {power: null, bios: {A: tray, C: null}, bmc: "10.9.{rack}.7", lifecycle: active})",
      R"("r[2-3]": {lifecycle: rma, labels: {row: b}, compute: {bios: {A: rack, B: 1.10}}})",
      R"(r3: {lifecycle: rma, compute: {power: Off}, switches: null})",
      R"("r[1-2]-c18": {bios: null})"};
  for (int order = 0; order < 2; ++order) {
    const Site site =
        loadBesideSite(document("Rack", "r[1-3]",
                                R"({model: gb200-nvl72, switches: {bmc: "10.1.{rack}.[1-9]"},
            compute: {bmc: "10.0.{rack}.[1-18]", power: On, bios: {A: doc, C: 010}}, overrides: {)" +
                                    joined(overrides, ", ") + "}}"));
    using Bios = std::map<std::string, std::string>;
    CHECK(site.machines.at("r1-c07").bios == Bios{{"A", "doc"}, {"C", "010"}});
    CHECK(site.machines.at("r2-c06").bios == Bios{{"A", "rack"}, {"B", "1.10"}, {"C", "010"}});
    CHECK(site.machines.at("r2-c07").bios == Bios{{"A", "tray"}, {"B", "1.10"}});
    CHECK(site.machines.at("r2-c18").bios.empty());
    CHECK_FALSE(site.machines.at("r2-c07").power.has_value());
    CHECK(site.machines.at("r3-c07").power == Power::Off);
    CHECK(site.inventory.at("r2-c07").bmc.host == "10.9.2.7");
    CHECK(site.inventory.at("r2-c07").lifecycle == Lifecycle::Active);
    CHECK(site.inventory.at("r2-s01").lifecycle == Lifecycle::Rma);
    CHECK(site.inventory.at("r2-s01").labels.at("row") == "b");
    CHECK(site.inventory.racks().at(1).lifecycle == Lifecycle::Rma);
    CHECK(site.inventory.find("r3-s01") == nullptr);
    overrides = Texts(overrides.rbegin(), overrides.rend());
  }
}

TEST_CASE("access merges key by key, and paths start at their own file") {
  const Site site = loadSite(MemoryFiles(
      {{"ca.pem", ""},
       {"site.yaml", document("Site", "s", R"({bmc: {password: {sops: s.enc, key: k}, ntp: [a],
            tls: {caFile: ca.pem}, timeout: 1m30s, accounts: {
            a: {password: {env: A}, role: Operator}, b: {password: {env: B}, role: Operator}}}})")},
       {"hall/servers.yaml",
        document("Server", "plain", "{bmc: 10.0.0.1}") +
            document(
                "Server", "own",
                "{bmc: 10.0.0.2, bmcAccess: {password: {file: pw}, ntp: [], tls: {fingerprint: " +
                    joined(Texts(32, "AB"), ":") + "}, accounts: {a: null}}}")}}));
  const auto& plain = site.machines.at("plain");
  CHECK(plain.access->caFile == "/site/ca.pem");
  CHECK(plain.access->password.describe() == "{sops: s.enc, key: k}");
  CHECK(plain.accounts.size() == 2);
  const auto& own = site.machines.at("own");
  CHECK(own.access->username == "root");
  CHECK(own.access->timeout == std::chrono::seconds(90));
  CHECK(own.access->caFile.empty());
  CHECK(own.access->fingerprint == joined(Texts(32, "ab"), ""));
  CHECK(own.access->password.describe() == "{file: pw}");
  CHECK(own.access->password.directory == "/site/hall");
  CHECK(own.ntpServers == Texts{});
  REQUIRE(own.accounts.size() == 1);
  CHECK(own.accounts[0].username == "b");
}

TEST_CASE("a Policy sets the rollout") {
  const auto rolloutWith = [](const std::string& fields) {
    return loadBesideSite(document("Server", "n", "{bmc: n}") +
                          document("Policy", "p", "{rollout: {" + fields + "}}"))
        .rollout;
  };
  const auto rollout = rolloutWith(
      "canary: 0, waves: [2, 010, all], failureLimit: 5, budget: {trays: 36, racks: 2},"
      "powerOn: {batch: 6, interval: 1.5s}, upload: {parallel: 4, bandwidth: 10Gbit/s}");
  CHECK(rollout.canary == 0);
  CHECK(rollout.waveRacks == std::vector{2, 10, 0});
  CHECK(rollout.failureLimit == 5);
  CHECK(rollout.budgetTrays == 36);
  CHECK(rollout.budgetRacks == 2);
  CHECK(rollout.powerOnBatch == 6);
  CHECK(rollout.powerOnInterval == Duration(1500));
  CHECK(rollout.parallelUploads == 4);
  CHECK(rollout.uploadBytesPerSecond == 1'250'000'000);
  CHECK(rolloutWith("upload: {bandwidth: 2MiB/s}").uploadBytesPerSecond == 2'097'152);
}

TEST_CASE("a site adds to the catalog and replaces its entries") {
  const Site site = loadBesideSite(
      document("Builder", "acme",
               "{matches: [{vendor: Acme}], maxAuxCycles: 1, chassis: {leak: L},"
               "recipe: [{role: all, activation: reboot, flashTime: 2m}]}") +
      document("RackModel", "gb200-nvl72", "{compute: {count: 2, gpusPerTray: 8, builder: acme}}") +
      document("Rack", "r1", "{model: gb200-nvl72, compute: {bmc: [a, b]}}"));
  CHECK(site.inventory.at("r1-c02").gpus == 8);
  CHECK(site.inventory.at("r1-c02").slot == 0);
  const Builder& builder = site.builders.at(site.machines.at("r1-c01").defaultBuilder);
  CHECK(builder.matches.at(0).product == "*");
  CHECK(builder.maxAuxCycles == 1);
  CHECK(builder.leakChassis == "L");
  CHECK(builder.recipe.at(0).activation == Activation::Reboot);
  CHECK(builder.recipe.at(0).flashTime == std::chrono::minutes(2));
}

TEST_CASE("plain HTTP off loopback, and an override that overshoots, draw one warning each") {
  const Site site =
      loadBesideSite(document("Rack", "r[1-2]",
                              R"({model: gb200-nvl72, compute: {bmc: "http://10.0.{rack}.[1-18]"},
          overrides: {"r[2-4]": {lifecycle: rma}}})") +
                     document("Server", "local", "{bmc: 'http://127.0.0.1'}"));
  CHECK(site.inventory.at("local").bmc.port == 80);
  REQUIRE(site.warnings.size() == 2);
  CHECK(site.warnings[0].message.starts_with("http:// sends"));
  CHECK(site.warnings[1].message ==
        "this override also names r[3-4], which its document does not have");
}

TEST_CASE("settings are equal exactly when the same is asked, and name their lines") {
  const auto settingsWith = [](const std::string& spec) {
    return settingsText(loadBesideSite(document("Server", "n", spec)), "n");
  };
  CHECK(settingsWith("{bmc: N}") ==
        settingsWith("{bmc: 'https://n:443', power: null, bmcAccess: {timeout: 0.5m}}"));
  CHECK(settingsWith("{bmc: n}") != settingsWith("{bmc: n, bmcAccess: {ntp: []}}"));
  const auto withCommand = settingsWith("{bmc: n, bmcAccess: {password: {exec: [echo, hunter2]}}}");
  CHECK(withCommand != settingsWith("{bmc: n, bmcAccess: {password: {exec: [echo, other]}}}"));
  CHECK(withCommand.find("hunter2") == std::string::npos);

  const Site site = loadBesideSite(document("Server", "n", "{bmc: n,\n  bios: {TPM: Enabled}}"));
  CHECK(site.settingsOf("n").at(0).path == "bios.TPM");
  CHECK(site.settingsOf("n").at(0).origin.text() == "a.yaml:6:10");
  CHECK(settingsText(loadSite(RACKFORM_SOURCE_DIR "/examples/two-racks"), "r002-c01")
            .find("firmware.bios.versions.HGX_FW_CPU_*=34\n") != std::string::npos);
}

}  // namespace
}  // namespace rackform::testing
