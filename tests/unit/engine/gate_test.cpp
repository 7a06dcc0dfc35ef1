#include "tests/unit/engine/rig.hpp"

namespace rackform::testing {
namespace {

/// The switch is set up once 16 of its rack's 18 trays are.
void declareGatedRack(Rig& rig, bool rackWide = false) {
  for (auto& [device, wishes] : rig.bmc.wishes) {
    if (device != "r1-s01") wishes.push_back({.key = "ntp"});
  }
  rig.bmc.want({"r1-s01"}, {.key = "partition", .rackWide = rackWide});
  rig.bmc.needs["r1-s01"] = {{names("r1-c[01-18]"), 16}};
}

void loseDevices(Rig& rig, const Lines& devices) {
  for (const auto& device : devices) rig.world[device].dead = true;
}

TEST_CASE("a 16-of-18 gate passes with two trays lost, and blocks with three") {
  for (const int early : {0, 1, 2, 3}) {
    for (const int lost : {2, 3}) {
      if (early > lost) continue;
      CAPTURE(early);
      CAPTURE(lost);
      Rig rig("r1-c[01-18],r1-s01");
      declareGatedRack(rig);
      const Lines trays = names("r1-c[01-18]");
      loseDevices(rig, {trays.begin(), trays.begin() + early});
      const Plan plan = rig.plan();
      CHECK(plan.obstacles.contains("r1-s01") == (early == 3));
      loseDevices(rig, {trays.begin(), trays.begin() + lost});

      const auto result = rig.run(plan);
      CHECK(std::ssize(endedAs(result, Outcome::Unreachable)) == lost);
      CHECK(std::ssize(rig.world.whoSaw("ntp=new")) == 18 - lost);
      if (lost == 2) {
        CHECK(rig.world.only("r1-s01", "partition=new").began >=
              rig.world.only("r1-c18", "ntp=new").ends);
      } else {
        CHECK(rig.world.seenBy("r1-s01").empty());
        CHECK(mentions(result.troubles.at("r1-s01").reason, "needs 16 of r1-c[01-18]"));
        CHECK(mentions(result.troubles.at("r1-s01").reason, "r1-c[01-03]"));
      }
    }
  }
}

TEST_CASE("trays that are away for repair are not survivors") {
  Rig rig("r1-c[01-18],r1-s01", names("r1-c[01-02]"));
  declareGatedRack(rig);
  const Plan plan = rig.plan();
  CHECK(plan.obstacles.empty());
  loseDevices(rig, {"r1-c03"});
  CHECK(endedAs(rig.run(plan), Outcome::Skipped) == Lines{"r1-s01"});
  CHECK(rig.world.seenBy("r1-s01").empty());
}

TEST_CASE("a gate may count the trays that its own visit drains") {
  Rig rig("r1-c[01-18],r1-s01");
  rig.addScheduler();
  declareGatedRack(rig, true);
  rig.converge();
  CHECK(rig.world.only("r1-c18", "drained=no").began >=
        rig.world.only("r1-s01", "partition=new").ends);
}

TEST_CASE("a visit holds no budget while it waits for another rack") {
  Rig rig("r[1-2]-c01,r[1-2]-s01");
  rig.addScheduler();
  rig.site.rollout.budgetRacks = 1;
  rig.bmc.want({"r1-s01"}, {.key = "partition", .rackWide = true});
  rig.bmc.needs["r1-s01"] = {{{"r1-c01", "r2-c01"}}};
  rig.bmc.want({"r2-c01"}, {.key = "bios", .activation = Activation::Reboot});
  // This keeps r2 from asking for the budget until r1 could have taken it.
  rig.bmc.want({"r2-s01"}, {.key = "ntp"});
  rig.bmc.needs["r2-c01"] = {{{"r2-s01"}}};
  rig.converge();
  CHECK(mostRacksAtOnce(rig.world.outages()) == 1);
}

TEST_CASE("a tray is not left drained for a change that its gate turns away") {
  Rig rig("r1-c01,r1-s01");
  rig.addScheduler();
  rig.bmc.want({"r1-s01"}, {.key = "ntp"});
  rig.nic.want({"r1-c01"}, {.key = "mode", .activation = Activation::Reboot});
  rig.nic.needs["r1-c01"] = {{{"r1-s01"}}};
  Lines expected;
  SUBCASE("with nothing else to do") {}
  SUBCASE("with another change") {
    rig.bmc.want({"r1-c01"}, {.key = "cpld", .bundle = "digest"});
    expected = {"drained=yes", "cpld=new", "drained=no"};
  }
  const Plan plan = rig.plan();
  loseDevices(rig, {"r1-s01"});
  CHECK(endedAs(rig.run(plan), Outcome::Skipped) == Lines{"r1-c01"});
  CHECK(rig.world.seenBy("r1-c01") == expected);
}

TEST_CASE("selecting a device brings in what it needs, and nothing else") {
  Rig rig("r1-c[01-02],r1-s01");
  rig.bmc.want(names("r1-c[01-02],r1-s01"), {.key = "ntp"});
  rig.bmc.needs["r1-c01"] = {{{"r1-s01"}}};
  rig.run(rig.plan({"r1-c01"}));
  CHECK(rig.world.whoSaw("ntp=new") == Lines{"r1-c01", "r1-s01"});
}

TEST_CASE("devices that need each other are printed as a path") {
  Rig rig("r1-s[01-02]");
  rig.bmc.want(names("r1-s[01-02]"), {.key = "ntp"});
  rig.bmc.needs = {{"r1-s01", {{{"r1-s02"}}}}, {"r1-s02", {{{"r1-s01"}}}}};
  CHECK_THROWS_WITH(rig.plan(),
                    "these steps wait for each other: gate/1/r1-s02 -> r1-s02/ntp -> "
                    "gate/1/r1-s01 -> r1-s01/ntp -> gate/1/r1-s02");
}

}  // namespace
}  // namespace rackform::testing
