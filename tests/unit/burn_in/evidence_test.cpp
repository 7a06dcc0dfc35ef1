#include "engine/workflows/burn_in/quarantine.hpp"
#include "tests/unit/burn_in/lab.hpp"

namespace rackform::testing {

using burn_in::Standing;

TEST_CASE("evidence expires with any part of its basis, and only that tray is tested again") {
  using Tray = MemoryTrays::Tray;
  const std::map<std::string, std::function<void(Tray&)>> changes{
      {"serial", [](Tray& tray) { tray.facts.serial = "S2"; }},
      {"firmware.gpu", [](Tray& tray) { tray.facts.firmware["gpu"] = "2"; }},
      {"BIOS", [](Tray& tray) { tray.facts.bios["a"] = "2"; }},
      {"image", [](Tray& tray) { tray.host.traits["image"] = "two"; }},
      {"settings", [](Tray& tray) { tray.host.traits["settings"] = "two"; }},
      {"cabling", [](Tray& tray) { tray.host.traits["cabling"] = "two"; }}};
  Lab lab;
  lab.apply();
  for (const auto& [part, change] : changes) {
    const int before = lab.world.count("alone");
    change(lab.world.trays["r1-c03"]);
    const Plan plan = lab.plan();
    REQUIRE(plan.changes.size() == 1);
    CHECK(says(plan.changes.front().change.from.value_or(""), part));
    CHECK(lab.traysThatAre(Standing::Untested) == "r1-c03");
    CHECK(lab.run(plan).troubles.empty());
    CHECK(lab.traysThatAre(Standing::Accepted) == "r[1-2]-c[01-06]");
    CHECK(lab.world.count("alone") == before + 1);
  }
  CHECK(lab.world.count("across", "r2-c06") == 1);
}

TEST_CASE("a changed stage is run again, and the others stand") {
  Lab lab;
  lab.apply();
  lab.site.suites.at("own").stages.at(1).command.emplace_back("--harder");
  CHECK(lab.traysThatAre(Standing::Untested) == "r[1-2]-c[01-06]");
  lab.apply();
  CHECK(lab.traysThatAre(Standing::Accepted) == "r[1-2]-c[01-06]");
  CHECK(lab.world.count("alone") == 12);
  CHECK(lab.world.count("together") == 4);
}

TEST_CASE("simulated evidence admits no real tray") {
  Lab lab;
  lab.simulated = true;
  lab.apply();
  CHECK(lab.traysThatAre(Standing::Accepted) == "r[1-2]-c[01-06]");
  lab.simulated = false;
  CHECK(lab.traysThatAre(Standing::Accepted).empty());
  lab.apply();
  CHECK(lab.world.count("alone") == 24);
  CHECK(lab.traysThatAre(Standing::Accepted) == "r[1-2]-c[01-06]");
}

TEST_CASE("a quarantine stays with the unit, and a new unit is tested") {
  Lab lab;
  lab.world.trays["r1-c01"].fails = {"alone"};
  lab.apply();
  lab.world.trays["r1-c01"].fails = {};
  lab.run(lab.planAgain());
  CHECK(lab.traysThatAre(Standing::Quarantined) == "r1-c01");

  lab.world.trays["r1-c01"].facts.serial = "S2";
  lab.apply();
  CHECK(lab.traysThatAre(Standing::Accepted) == "r[1-2]-c[01-06]");
}

TEST_CASE("a tray that is quarantined by hand loses its pass for good") {
  Lab lab;
  lab.apply();
  CHECK(burn_in::quarantineByHand({"r2-c02"}, {.reason = "noisy", .by = "alice"}, lab.store())
            .size() == 1);
  CHECK(burn_in::quarantineByHand({"r2-c02"}, {.by = "bob"}, lab.store()).empty());
  CHECK(lab.standingOf("r2-c02").reason == "noisy (by alice)");
  burn_in::liftQuarantine({"r2-c02"}, lab.store());
  CHECK(lab.traysThatAre(Standing::Untested) == "r2-c02");
}

}  // namespace rackform::testing
