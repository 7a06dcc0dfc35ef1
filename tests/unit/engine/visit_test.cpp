#include "tests/unit/engine/rig.hpp"

namespace rackform::testing {
namespace {

Wish fabricChange() {
  return {.key = "fabric", .takes = 5min, .rackWide = true};
}

TEST_CASE("a rack-wide visit stays inside its budget") {
  Rig rig("r[1-4]-c[01-03],r[1-4]-s01");
  rig.addScheduler();
  rig.bmc.want(names("r[1-4]-s01"), fabricChange());
  rig.nic.want(names("r[1-4]-c01"), {.key = "mode", .activation = Activation::Reboot});
  SUBCASE("of trays") {
    rig.site.rollout.budgetTrays = 8;
  }
  SUBCASE("of racks") {
    rig.site.rollout.budgetRacks = 2;
  }
  CHECK(rig.plan().visits.size() == 4);
  rig.converge();

  CHECK(mostAtOnce(rig.world.outages()) == 6);
  CHECK(mostRacksAtOnce(rig.world.outages()) == 2);
  for (const auto& change : rig.world.log) {
    if (change.key == kDrained) continue;
    for (const auto& tray : names(rackOf(change.device) + "-c[01-03]")) {
      CHECK(rig.world.only(tray, "drained=yes").ends <= change.began);
      CHECK(rig.world.only(tray, "drained=no").began >= change.ends);
    }
  }
}

TEST_CASE("visits to the trays of one rack count as one rack") {
  Rig rig("r[1-2]-c[01-03]");
  rig.addScheduler();
  rig.site.rollout.budgetRacks = 1;
  rig.bmc.want(names("r[1-2]-c[01-03]"), {.key = "bios", .activation = Activation::Reboot});
  rig.converge();
  CHECK(mostAtOnce(rig.world.outages()) == 3);
  CHECK(mostRacksAtOnce(rig.world.outages()) == 1);
}

TEST_CASE("a budget that can never be met fails the plan") {
  Rig rig("r1-c[01-03],r1-s01");
  rig.site.rollout.budgetTrays = 2;
  rig.bmc.want({"r1-s01"}, fabricChange());
  SUBCASE("for a change that it can see") {}
  SUBCASE("for one that is deferred") {
    rig.bmc.unlockedBy = "password";
    rig.bmc.want(names("r1-c[01-03],r1-s01"), {.key = "password"});
  }
  CHECK_THROWS_WITH(rig.plan(),
                    "'begin the visit to r1' needs 3 of the budget of trays at once, and the "
                    "limit is 2");
}

TEST_CASE("a drain that fails changes nothing, and gives back the trays already drained") {
  Rig rig("r1-c[01-02],r1-s01");
  rig.addScheduler();
  rig.bmc.want({"r1-s01"}, fabricChange());
  rig.bmc.want({"r1-c01"}, {.key = "bios", .activation = Activation::Reboot});
  rig.world.onCall = [](std::string_view /*call*/, const Step& step) {
    if (step.id == "r1-c02/drain") throw Error("a job is still running");
  };
  CHECK(endedAs(rig.apply(), Outcome::Failed) == Lines{"r1-c02"});
  CHECK(rig.world.seenBy("r1-c01") == Lines{"drained=yes", "drained=no"});
  CHECK(rig.world.log.size() == 2);
}

TEST_CASE("a tray whose change fails stays drained") {
  Rig rig("r1-c01");
  rig.addScheduler();
  rig.bmc.want({"r1-c01"}, {.key = "bios", .activation = Activation::Reboot});
  rig.world["r1-c01"].drops["bios"] = 3;
  CHECK(endedAs(rig.apply(), Outcome::Failed) == Lines{"r1-c01"});
  CHECK(rig.world["r1-c01"].live[kDrained] == "yes");
}

TEST_CASE("a held tray blocks a change to its whole rack") {
  Rig rig("r1-c[01-02],r1-s01");
  rig.bmc.want({"r1-s01"}, fabricChange());
  rig.store().hold({"r1-c02"}, {.by = "carol"});
  CHECK(endedAs(rig.apply(), Outcome::Blocked) == Lines{"r1-s01"});
  CHECK(rig.world.log.empty());
}

TEST_CASE("a deferred rack-wide visit changes only the devices that were selected") {
  Rig rig("r1-c01,r1-s01");
  rig.addScheduler();
  rig.nic.unlockedBy = "password";
  rig.nic.want({"r1-s01"}, {.key = "password"});
  rig.nic.want({"r1-s01"}, fabricChange());
  rig.bmc.want({"r1-c01"}, {.key = "ntp"});
  CHECK(rig.run(rig.plan({"r1-s01"})).troubles.empty());
  CHECK(rig.world.seenBy("r1-s01") == Lines{"password=new", "fabric=new"});
  CHECK(rig.world.seenBy("r1-c01") == Lines{"drained=yes", "drained=no"});
}

}  // namespace
}  // namespace rackform::testing
