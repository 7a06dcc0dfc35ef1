#include "tests/unit/engine/rig.hpp"

namespace rackform::testing {
namespace {

/// Trays that are off, with a setting that only their operating system can make.
void declareHostedTrays(Rig& rig, const Lines& trays) {
  rig.os.bootTime = 5min;
  rig.os.want(trays, {.key = "motd"});
  rig.bmc.want(trays, {.key = kPower, .value = "on"});
  for (const auto& tray : trays) rig.world[tray].live[kPower] = "off";
}

TEST_CASE("a hosted resource converges in the apply that powers its host on") {
  Rig rig("r1-c01");
  declareHostedTrays(rig, {"r1-c01"});
  const Plan plan = rig.plan();
  REQUIRE(plan.changes.size() == 2);
  CHECK_FALSE(plan.changes[0].deferred);
  CHECK(plan.changes[1].deferred);
  rig.converge();
  CHECK(rig.world.seenBy("r1-c01") == Lines{"power=on", "motd=new"});
}

TEST_CASE("a hosted resource that is not yet observable waits for every change to its host") {
  Rig rig("r1-c01");
  rig.os.bootTime = 0s;
  rig.os.unlockedBy = "image";
  rig.os.want({"r1-c01"}, {.key = "motd"});
  rig.bmc.want({"r1-c01"}, {.key = "image", .activation = Activation::Reboot});
  rig.converge();
  CHECK(rig.world.seenBy("r1-c01") == Lines{"image=new", "power=off", "power=on", "motd=new"});
}

TEST_CASE("a device comes up layer by layer in one apply") {
  Rig rig("r1-c01");
  declareHostedTrays(rig, {"r1-c01"});
  rig.bmc.unlockedBy = "password";
  rig.bmc.want({"r1-c01"}, {.key = "password"});
  rig.converge();
  CHECK(rig.world.seenBy("r1-c01") == Lines{"password=new", "power=on", "motd=new"});
}

TEST_CASE("a host that never comes up is given up on") {
  Rig rig("r1-c01");
  declareHostedTrays(rig, {"r1-c01"});
  rig.os.bootTime = 100h;
  const auto result = rig.apply();
  CHECK(endedAs(result, Outcome::Unreachable) == Lines{"r1-c01"});
  CHECK(result.elapsed < 20min);
}

TEST_CASE("a hosted resource is unreachable if nothing in the plan brings up its host") {
  Rig rig("r1-c01");
  declareHostedTrays(rig, {"r1-c01"});
  rig.bmc.wishes["r1-c01"].clear();
  CHECK(rig.plan().devicesWith(Outcome::Unreachable) == Lines{"r1-c01"});
}

TEST_CASE("a device that answers only once another is set up is read then") {
  Rig rig("r1-c01,r1-s01");
  rig.bmc.want({"r1-s01"}, {.key = "vlan"});
  rig.bmc.want({"r1-c01"}, {.key = "ntp"});
  rig.bmc.needs["r1-c01"] = {{{"r1-s01"}}};
  rig.world["r1-c01"].dead = true;
  const auto result = rig.apply(whenStarted("r1-s01/vlan", [&] {
    const std::scoped_lock lock(rig.world.mutex);
    rig.world["r1-c01"].dead = false;
  }));
  CHECK(result.troubles.empty());
  CHECK(rig.world.only("r1-c01", "ntp=new").began >= rig.world.only("r1-s01", "vlan=new").ends);
}

TEST_CASE("hosted trays come up behind a rack-wide change that they need") {
  Rig rig("r1-c[01-02],r1-s01");
  rig.addScheduler();
  declareHostedTrays(rig, names("r1-c[01-02]"));
  for (const auto& tray : names("r1-c[01-02]")) rig.bmc.needs[tray] = {{{"r1-s01"}}};
  rig.nic.want({"r1-s01"}, {.key = "fabric", .rackWide = true});
  SUBCASE("on a switch that can be read") {}
  SUBCASE("on one that cannot yet") {
    rig.nic.unlockedBy = "password";
    rig.nic.want({"r1-s01"}, {.key = "password"});
  }
  rig.converge();
  CHECK(rig.world.only("r1-c02", "power=on").began >= rig.world.only("r1-s01", "fabric=new").ends);
  CHECK(rig.world.whoSaw("motd=new") == names("r1-c[01-02]"));
}

}  // namespace
}  // namespace rackform::testing
