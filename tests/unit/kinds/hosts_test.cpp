#include <doctest/doctest.h>

#include <random>

#include "engine/kinds/address.hpp"
#include "tests/unit/kinds/memory_site.hpp"

namespace rackform::testing {
namespace {

std::string hostSettings(const Site& site, const std::string& device) {
  std::string text;
  for (const auto& setting : site.settingsOf(device)) {
    if (setting.path.starts_with("bmc") || setting.path == "model") continue;
    text += setting.path + "=" + setting.value + "\n";
  }
  return text;
}

Site siteWithHosts() {
  return loadSite(MemoryFiles({{"site.yaml", document("Site", "dh4", R"({bmc: {password: {env: P}},
            ssh: {username: ops, key: {sops: keys.yaml, key: ssh}, passphrase: {env: PHRASE},
                  knownHosts: hosts.yaml, jumpHost: Bastion.example}})")},
                               {"keys.yaml", "ssh: [not, a, document"},
                               {"hosts.yaml", "[10.1.1.1]:22 ssh-ed25519 AAAA"},
                               {"racks/a.yaml", document("Rack", "r[1-3]", R"({model: gb200-nvl72,
            sshAccess: {timeout: 5s}, switches: {bmc: "10.2.{rack}.[1-9]"},
            compute: {bmc: "10.0.{rack}.[1-18]", host: "10.1.{rack}.[1-18]",
                      sshAccess: {workDirectory: /raid/jobs}},
            overrides: {
              r2: {sshAccess: {jumpHost: "gate@[FD00:0::1]:2200", timeout: 1m},
                   compute: {host: ["n[01-17].r{rack}.example:2222", "fd00::2:18"]}},
              r3: {compute: {host: null}},
              r1-c02: {host: "Spare.example:23", sshAccess: {key: null, passphrase: null}},
              r1-c03: {host: null},
              r3-c04: {host: 10.9.9.9}}})")}}));
}

TEST_CASE("a host comes from its group's range, its rack's override or its own") {
  const Site site = siteWithHosts();
  const auto address = [&](const std::string& tray) {
    const auto& host = site.machines.at(tray).host;
    return host ? kinds::addressText(host->address) : "none";
  };
  CHECK(address("r1-c18") == "10.1.1.18:22");
  CHECK(address("r2-c01") == "n01.r2.example:2222");
  CHECK(address("r2-c18") == "[fd00::2:18]:22");
  CHECK(address("r1-c02") == "spare.example:23");
  CHECK(address("r3-c04") == "10.9.9.9:22");
  for (const auto* device : {"r1-c03", "r3-c01", "r1-s01"}) CHECK(address(device) == "none");
  CHECK(site.inventory.at("r1-c01").gpuModel == "gb200");
  CHECK(site.inventory.at("r1-s01").gpuModel.empty());
  CHECK(site.warnings.empty());
}

TEST_CASE("SSH access merges key by key, and trays with the same layers share it") {
  const Site site = siteWithHosts();
  const auto access = [&](const std::string& tray) { return site.machines.at(tray).host->access; };
  CHECK(access("r1-c01") == access("r3-c04"));
  CHECK(access("r1-c01")->knownHosts == "/site/hosts.yaml");
  CHECK(access("r1-c01")->jumpUsername == "ops");
  CHECK_FALSE(access("r1-c02")->key);
  CHECK(access("r2-c01")->jumpHost->port == 2200);
  CHECK(access("r2-c01")->timeout == std::chrono::minutes(1));
  CHECK(hostSettings(site, "r1-c02") ==
        "host=spare.example:23\n"
        "lifecycle=active\n"
        "sshAccess.jumpHost=ops@bastion.example:22\n"
        "sshAccess.knownHosts=hosts.yaml\n"
        "sshAccess.timeout=5s\n"
        "sshAccess.username=ops\n"
        "sshAccess.workDirectory=/raid/jobs\n");
  const auto settings = hostSettings(site, "r2-c01");
  CHECK(settings.find("sshAccess.jumpHost=gate@[fd00::1]:2200\n") != std::string::npos);
  CHECK(settings.find("keys.yaml") != std::string::npos);
  CHECK(settings.find("PHRASE") != std::string::npos);
}

TEST_CASE("a device with no host has the settings that it had before there were hosts") {
  const Site site = siteWithHosts();
  for (const auto* device : {"r1-c03", "r3-c01", "r1-s01"}) {
    CHECK(hostSettings(site, device) == "lifecycle=active\n");
  }
}

TEST_CASE("a host at its own BMC's address draws a warning") {
  const Site site = loadBesideSite(document("Rack", "r1", R"({model: gb200-nvl72,
      compute: {bmc: "10.0.1.[1-18]", host: "10.0.1.[1-18]"}})"));
  REQUIRE(site.warnings.size() == 1);
  CHECK(site.warnings[0].message.starts_with("the host of r1-c01 has the address of its BMC"));
}

TEST_CASE("whatever is accepted as a jump host is plain, is no option, and reads back") {
  const std::vector<std::string> pieces{"-", "o", "A", "1", "22", ".",  ":", "::", "@",
                                        "[", "]", " ", "=", "$",  "\n", "/", "_"};
  std::mt19937 random(3);  // NOLINT(cert-*): a failure must be repeatable.
  int accepted = 0;
  for (int trial = 0; trial < 5000; ++trial) {
    std::string text;
    for (auto count = random() % 6; count > 0; --count) text += pieces[random() % pieces.size()];
    kinds::JumpHost jump;
    try {
      jump = kinds::parseJumpHost(text);
    } catch (const Error&) {
      continue;
    }
    CAPTURE(text);
    ++accepted;
    CHECK_FALSE(jump.address.host.starts_with('-'));
    CHECK_FALSE(jump.username.starts_with('-'));
    CHECK((jump.username + jump.address.host).find_first_of(" =$\n/[]") == std::string::npos);
    const auto normal = kinds::addressText(jump.address);
    CHECK(kinds::addressText(kinds::parseSshAddress(normal)) == normal);
  }
  CHECK(accepted > 100);
}

}  // namespace
}  // namespace rackform::testing
