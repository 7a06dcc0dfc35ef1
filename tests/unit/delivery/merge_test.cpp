#include <doctest/doctest.h>

#include "tests/unit/delivery/dock.hpp"

namespace rackform::testing {
namespace {

constexpr const char* kFirstDelivery = "deliveries/r1.yaml";

TEST_CASE_FIXTURE(Dock, "a delivery becomes a site, and what it lacks is planned") {
  const std::string sheet =
      "rack,type,slot,serial,BMC MAC,host MAC,user,password,NVOS password\n"
      "r1,compute,1,0012,020000000001,020000000002,ADMIN,hunter1,\n"
      "r1,switch,3,S,020000000003,020000000004,,hunter2,hunter3\n";
  const auto plan = import({sheet});
  CHECK(changesIn(plan) ==
        "added r1-c01, planned r1-c02, planned r1-c03, planned r1-p01, added r1-s01");
  CHECK(plan.newRacks == std::vector<std::string>{"r1"});
  CHECK(warningsIn(plan).empty());

  const Site loaded = site();
  const auto& tray = loaded.inventory.at("r1-c01");
  CHECK(tray.serial == "0012");
  CHECK(tray.bmcMac == "02:00:00:00:00:01");
  CHECK(tray.bmc.host == "10.20.0.2");
  CHECK(loaded.machines.at("r1-c01").host->address.host == "10.21.0.1");
  CHECK(loaded.machines.at("r1-c01").access->username == "ADMIN");
  CHECK(loaded.inventory.at("r1-c02").lifecycle == Lifecycle::Planned);
  const auto& nvos = *loaded.machines.at("r1-s01").switchOs;
  CHECK(nvos.api.host == "10.21.0.4");
  CHECK(passwords().at(nvos.access->factoryPassword->key) == "hunter3");
  CHECK(passwords().at(loaded.machines.at("r1-s01").access->factoryPassword->key) == "hunter2");
  CHECK(files.at(".secrets/.gitignore") == "*\n");
  for (const auto& file : plan.files) {
    CHECK((file.secret || file.content.find("hunter") == std::string::npos));
  }

  const auto again = import({sheet});
  CHECK(again.files.empty());
  CHECK(again.unchanged == 2);
}

TEST_CASE_FIXTURE(Dock, "the rest of a rack takes the addresses that were kept for it") {
  deliver(rowOf("r1,compute,1", 1));
  const auto kept = device("r1-c03").bmc.host;
  edit(kFirstDelivery, "    r1-c03:\n      lifecycle: planned\n",
       "    # Due on Monday.\n    r1-c03: # Top.\n      lifecycle: planned # Ticket 7.\n");
  edit("racks/r1.yaml", "compute: {}", "compute: {power: On}");
  const auto rack = files.at("racks/r1.yaml");

  CHECK(changesIn(deliver(rowOf("r1,compute,4", 2))) == "added r1-c03");
  CHECK(device("r1-c03").lifecycle == Lifecycle::Active);
  CHECK(device("r1-c03").bmc.host == kept);
  CHECK(files.at("racks/r1.yaml") == rack);
  CHECK(files.at(kFirstDelivery)
            .find("    # Due on Monday.\n    r1-c03: # Top.\n      # Ticket 7.\n") !=
        std::string::npos);
}

TEST_CASE_FIXTURE(Dock, "a replaced tray keeps its addresses, and an old sheet does not undo it") {
  const auto first = rowOf("r1,compute,1", 1) + rowOf("r1,compute,2", 2);
  deliver(first);
  const auto before = device("r1-c02");
  const auto plan = deliver(rowOf("r1,compute,2", 9));
  CHECK(changesIn(plan) == "replaced r1-c02");
  CHECK(plan.changes.front().values.front().from == "SN2");
  CHECK(device("r1-c02").serial == "SN9");
  CHECK(device("r1-c02").bmc.host == before.bmc.host);

  const auto old = deliver(first);
  CHECK(old.files.empty());
  CHECK(warningsIn(old).starts_with("1.csv:3:1: r1-c02 has changed since this row was imported"));
  CHECK(passwords().at("r1-c02") == "hunter9");

  SUBCASE("sheets given together act as they do one by one") {
    Dock together;
    const std::vector sheets{kHeadings + first, kHeadings + rowOf("r1,compute,2", 9)};
    together.import(sheets);
    CHECK(together.files == files);
    CHECK(warningsIn(together.import(sheets)).empty());
  }
  SUBCASE("nothing of the old tray stays where the row is silent") {
    CHECK(changesIn(deliver("r1,compute,2,NEW,020000000fff,,\n")) == "replaced r1-c02");
    CHECK(device("r1-c02").hostMac.empty());
    CHECK_FALSE(site().machines.at("r1-c02").access->factoryPassword);
    CHECK_FALSE(passwords().contains("r1-c02"));
    CHECK(passwords().at("r1-c02.was.SN9") == "hunter9");
  }
  SUBCASE("a corrected serial is no replacement") {
    CHECK(changesIn(deliver("r1,compute,2,SN90,02:00:00:0a:00:09,,\n")) == "updated r1-c02");
    CHECK(device("r1-c02").hostMac == "02:00:00:0b:00:09");
  }
  SUBCASE("two trays may change places") {
    CHECK(changesIn(deliver(rowOf("r1,compute,2", 1) + rowOf("r1,compute,1", 9))) ==
          "replaced r1-c01, replaced r1-c02");
  }
}

TEST_CASE_FIXTURE(Dock, "edits outlive an import, and a fresh checkout gets its passwords back") {
  const auto rows = rowOf("r1,compute,1", 1) + rowOf("r1,compute,2", 2);
  deliver(rows);
  edit(kFirstDelivery, "02:00:00:0a:00:01", "02:00:00:0a:00:77");
  edit(kFirstDelivery, "{file: ../.secrets/factory-passwords.json, key: r1-c02}", "{env: MINE}");
  const auto edited = files.at(kFirstDelivery);
  files.erase(".secrets/factory-passwords.json");
  CHECK(changesIn(deliver(rows)) == "updated r1-c01");
  CHECK(files.at(kFirstDelivery) == edited);
  CHECK(passwords().at("r1-c01") == "hunter1");
  CHECK_FALSE(passwords().contains("r1-c02"));
}

TEST_CASE_FIXTURE(Dock, "an old sheet undoes neither a corrected password nor an edited one") {
  const std::string old = "r1,compute,1,SN1,,,hunter1\n";
  deliver(old);
  SUBCASE("by a sheet") {
    CHECK(changesIn(deliver("r1,compute,1,SN1,,,hunter2\n")) == "updated r1-c01");
  }
  SUBCASE("by hand") {
    edit(".secrets/factory-passwords.json", "hunter1", "hunter2");
  }
  const auto again = deliver(old);
  CHECK(again.files.empty());
  CHECK(warningsIn(again).starts_with("1.csv:2:1: a password of r1-c01 has changed"));
  CHECK(passwords().at("r1-c01") == "hunter2");

  edit(".secrets/factory-passwords.json", "hunter2", "");
  deliver(old);
  CHECK(passwords().at("r1-c01") == "hunter1");
}

TEST_CASE_FIXTURE(Dock, "deliveries that were moved into one Windows file are still found") {
  deliver(rowOf("r1,compute,1", 1) + rowOf("r2,compute,1", 2));
  std::string joint = "\xEF\xBB\xBF";
  for (const char c : files.at(kFirstDelivery) + "---\n" + files.at("deliveries/r2.yaml")) {
    joint += c == '\n' ? std::string("\r\n") : std::string(1, c);
  }
  files.erase(kFirstDelivery);
  files.erase("deliveries/r2.yaml");
  files["hall/all.yaml"] = joint;
  const auto plan = deliver(rowOf("r1,compute,2", 3) + rowOf("r2,compute,1", 4));
  CHECK(changesIn(plan) == "added r1-c02, replaced r2-c01");
  CHECK(plan.files.size() == 2);
  CHECK(files.at("hall/all.yaml").starts_with(joint.substr(0, 200)));
}

TEST_CASE_FIXTURE(Dock, "a Rack that is already there keeps its word") {
  files.erase("network.yaml");
  files["r.yaml"] = document("Rack", "dh4-r007", R"({model: small,
    compute: {bmc: "10.9.0.[1-3]"}, overrides: {dh4-r007-c01: {serial: MINE}}})");
  const auto plan = deliver(rowOf("7,compute,1", 1));
  CHECK(changesIn(plan) == "added dh4-r007-c01");
  CHECK(warningsIn(plan).ends_with("beats the serial that the delivery gives dh4-r007-c01, SN1"));
  CHECK(device("dh4-r007-c01").bmc.host == "10.9.0.1");
  CHECK(device("dh4-r007-c01").serial == "MINE");
  CHECK(device("dh4-r007-c02").lifecycle == Lifecycle::Active);
  CHECK_THROWS_AS(deliver(rowOf("8,compute,1", 2)), delivery::MissingDocument);
}

TEST_CASE_FIXTURE(Dock, "a range of racks waits for its deliveries") {
  files["r.yaml"] = document("Rack", "r[001-003]", "{model: small, compute: {power: On}}");
  model.clear();
  const auto plan = deliver(rowOf("R2,compute,1", 1));
  CHECK(plan.newRacks.empty());
  CHECK(changesIn(plan) == "added r002-c01, planned r002-c02, planned r002-c03");
  CHECK(site().machines.at("r002-c01").power == Power::On);
  CHECK(site().inventory.findRack("r001")->lifecycle == Lifecycle::Planned);
  CHECK(deliver(rowOf("4,compute,1", 2)).newRacks == std::vector<std::string>{"r004"});
}

TEST_CASE_FIXTURE(Dock, "a serial or a MAC that is listed twice names both rows") {
  CHECK(refusal({kHeadings + rowOf("r1,compute,1", 1) + "\nr2,compute,2,sn1,0200.000B.0001\n"}) ==
        "1.csv:4:1: this serial is listed twice: here for r2-c02, and at 1.csv:2 for r1-c01\n"
        "1.csv:4:1: the MAC 02:00:00:0b:00:01 is listed twice: here for r2-c02, and at 1.csv:2 for "
        "r1-c01");
  CHECK(refusal(
            {kHeadings + rowOf("r1,compute,1", 1), std::string(kHeadings) + "r2,compute,1,SN1"}) ==
        "2.csv:2:1: this serial is listed twice: here for r2-c01, and at 1.csv:2 for r1-c01");
  CHECK(refusal({kHeadings + rowOf("r1,compute,1", 1) + rowOf("R01,compute,1", 2)}) ==
        "1.csv:3:1: r1-c01 is listed twice: here, and at 1.csv:2");
  deliver(rowOf("r1,compute,1", 1));
  CHECK(refusal({std::string(kHeadings) + "r1,compute,2,SN1"}) ==
        "1.csv:2:1: this serial is listed twice: here for r1-c02, and at deliveries/r1.yaml:10 for "
        "r1-c01; if the device has moved, delete its serial and MACs there");
}

TEST_CASE_FIXTURE(Dock, "an import that stopped after any file is finished by the same command") {
  deliver(rowOf("r1,compute,1", 1) + rowOf("r2,compute,1", 2));
  const Dock before = *this;
  const auto rows = rowOf("r1,compute,1", 2) + rowOf("r2,compute,1", 1) + rowOf("r3,compute,1", 3) +
                    rowOf("r4,compute,1", 4);
  const auto plan = deliver(rows);
  REQUIRE(plan.files.size() == 7);
  Dock stopped = before;
  for (const auto& file : plan.files) {
    stopped.files[file.location.lexically_relative("/site")] = file.content;
    Dock resumed = stopped;
    resumed.deliver(rows);
    CHECK(resumed.files == files);
  }
}

TEST_CASE_FIXTURE(Dock, "a replaced tray that is still marked for repair draws a warning") {
  deliver(rowOf("r1,compute,1", 1));
  files.at("racks/r1.yaml") += "  overrides: {r1-c01: {lifecycle: rma}}\n";
  CHECK(warningsIn(deliver(rowOf("r1,compute,1", 2)))
            .ends_with("r1-c01 is replaced, but is left alone until this is taken out"));
}

TEST_CASE_FIXTURE(Dock, "an import that would leave an invalid site is refused") {
  edit("site.yaml", ", nvos: {password: {env: N}}", "");
  CHECK(refusal({kHeadings + rowOf("r1,switch,3", 1)}) ==
        "site.yaml:3:18: after this import: no NVOS password for r1-s01; set spec.nvos.password in "
        "the Site, or hostAccess.password");
}

}  // namespace
}  // namespace rackform::testing
