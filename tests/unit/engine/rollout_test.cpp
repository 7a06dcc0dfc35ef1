#include "tests/unit/engine/rig.hpp"

namespace rackform::testing {
namespace {

void declareRollout(Rig& rig) {
  rig.addScheduler();
  for (auto& [device, wishes] : rig.bmc.wishes) wishes.push_back(firmware());
}

/// The devices that were flashed, with " | " between those that began at different times.
std::string flashOrder(const Rig& rig) {
  std::map<Time, std::set<std::string>> batches;
  for (const auto& write : rig.world.writesOf("fw=new")) batches[write.began].insert(write.device);
  Lines parts;
  for (const auto& [time, batch] : batches) {
    parts.push_back(joined({batch.begin(), batch.end()}, " "));
  }
  return joined(parts, " | ");
}

void rejectFlashes(Rig& rig, const Lines& devices) {
  for (const auto& device : devices) rig.world[device].drops[kAux] = 3;
}

TEST_CASE("a new bundle goes to a canary, and then rack by rack") {
  Rig rig("r[1-3]-c[01-02]");
  declareRollout(rig);
  rig.converge();
  CHECK(flashOrder(rig) == "r1-c01 | r1-c02 | r2-c01 r2-c02 | r3-c01 r3-c02");
  CHECK(rig.world.only("r1-c02", "drained=yes").began >=
        rig.world.only("r1-c01", "drained=no").ends);
}

TEST_CASE("the policy sets the sizes of the canary and the waves") {
  Rig rig("r[1-6]-c01");
  declareRollout(rig);
  rig.site.rollout.canary = 2;
  rig.site.rollout.waveRacks = {1, 0};
  rig.converge();
  CHECK(flashOrder(rig) == "r1-c01 r2-c01 | r3-c01 | r4-c01 r5-c01 r6-c01");
}

TEST_CASE("a canary's whole rack is the first wave, its shelves included") {
  Rig rig("r[1-3]-c[01-02],r[1-3]-p[01-02]");
  Wish trays = firmware();
  trays.rackWide = true;
  Wish shelves = firmware();
  shelves.bundle = "for shelves";
  rig.bmc.want(names("r[1-3]-c[01-02]"), trays);
  rig.bmc.want(names("r[1-3]-p[01-02]"), shelves);
  rig.site.rollout.waveRacks = {1, 0};
  rig.converge();
  CHECK(flashOrder(rig) ==
        "r1-c01 r1-p01 | r1-c02 r1-p02 | " +
            joined(names("r2-c[01-02],r2-p[01-02],r3-c[01-02],r3-p[01-02]"), " "));
}

TEST_CASE("settings add no canary or wave to firmware's") {
  const auto bootTimes = [](const std::string& bundle, const Lines& flashed, bool proven) {
    Rig rig("r[1-2]-c[01-03],r[1-2]-s01");
    rig.bmc.want(flashed, firmware());
    rig.nic.want(names("r[1-2]-c[01-03]"),
                 {.key = "argument", .activation = Activation::Reboot, .bundle = bundle});
    if (proven) rig.store().markProven(firmware().bundle);
    rig.converge();
    std::map<std::string, Time> times;
    for (const auto& write : rig.world.writesOf("power=on")) times[write.device] = write.began;
    return times;
  };
  for (const char* flashed : {"r[1-2]-c[01-03]", "r[1-2]-s01", "r[1-2]-c[01-03],r[1-2]-s01"}) {
    for (const bool proven : {false, true}) {
      CAPTURE(flashed);
      CHECK((bootTimes("settings:1", names(flashed), proven) ==
             bootTimes("", names(flashed), proven)));
    }
  }
}

TEST_CASE("settings after which no node comes back stop at the failure limit") {
  Rig rig("r[1-2]-c[01-04]");
  const Lines trays = names("r[1-2]-c[01-04]");
  rig.nic.want(trays,
               {.key = "argument", .activation = Activation::Reboot, .bundle = "settings:1"});
  rig.world.onCall = [&](std::string_view /*call*/, const Step& step) {
    if (step.verb == "verify") throw Error("its host has not answered since its boot");
  };
  CHECK(endedAs(rig.apply(), Outcome::Stopped) == names("r1-c04,r2-c[01-04]"));
  CHECK(rig.world.whoSaw("power=off") == names("r1-c[01-03]"));
}

TEST_CASE("a canary for firmware also proves its settings") {
  Rig rig("r1-c[01-03]");
  rig.bmc.want({"r1-c01"}, firmware());
  rig.nic.want(names("r1-c[01-03]"),
               {.key = "argument", .activation = Activation::Reboot, .bundle = "settings:1"});
  rig.converge();
  const Time second = rig.world.only("r1-c02", "argument=new").began;
  CHECK(second >= rig.world.only("r1-c01", "power=on").ends);
  CHECK(second == rig.world.only("r1-c03", "argument=new").began);
  CHECK(rig.store().provenBundles().contains("settings:1"));
}

TEST_CASE("the next device stands in for the canary") {
  Rig rig("r1-c[01-04]");
  declareRollout(rig);
  Plan plan = rig.plan();
  SUBCASE("if it is dead when planning") {
    rig.world["r1-c01"].dead = true;
    plan = rig.plan();
  }
  SUBCASE("if it dies after planning") {
    rig.world["r1-c01"].dead = true;
  }
  SUBCASE("if it is held after planning") {
    rig.store().hold({"r1-c01"}, {.by = "carol"});
  }
  CHECK(rig.run(plan).troubles.size() == 1);
  CHECK(flashOrder(rig) == "r1-c02 | r1-c03 r1-c04");
}

TEST_CASE("a canary that fails stops the rollout") {
  Rig rig("r[1-2]-c[01-02]");
  declareRollout(rig);
  rejectFlashes(rig, {"r1-c01"});
  const auto result = rig.apply();
  CHECK(endedAs(result, Outcome::Stopped) == names("r1-c02,r2-c[01-02]"));
  CHECK(mentions(result.troubles.at("r2-c02").reason, "its canary r1-c01 failed"));
  CHECK(rig.world.whoSaw("drained=yes") == Lines{"r1-c01"});
  CHECK(rig.store().provenBundles().empty());
}

TEST_CASE("the failure limit stops the rollout, and devices that were dead do not count") {
  Rig rig("r[1-3]-c[01-03]");
  declareRollout(rig);
  rig.site.rollout.failureLimit = 2;
  const Plan plan = rig.plan();
  rejectFlashes(rig, {"r1-c02"});
  SUBCASE("two failures") {
    rejectFlashes(rig, {"r2-c01"});
    const auto result = rig.run(plan);
    CHECK(endedAs(result, Outcome::Stopped) == names("r3-c[01-03]"));
    CHECK(mentions(result.troubles.at("r3-c01").reason, "failure limit of 2"));
    CHECK(rig.world.whoSaw("fw=new") == names("r[1-2]-c[01-03]"));
  }
  SUBCASE("one failure and two dead devices") {
    rig.world["r2-c01"].dead = rig.world["r2-c02"].dead = true;
    CHECK(endedAs(rig.run(plan), Outcome::Unreachable) == names("r2-c[01-02]"));
    CHECK(rig.world.whoSaw("fw=new") == names("r1-c[01-03],r2-c03,r3-c[01-03]"));
  }
}

TEST_CASE("a bundle that has been proven needs no canary") {
  Rig rig("r[1-2]-c[01-03]");
  declareRollout(rig);
  rig.run(rig.plan({"r1-c01"}));
  rig.converge();
  CHECK(flashOrder(rig) == "r1-c01 | r1-c02 r1-c03 | r2-c01 r2-c02 r2-c03");
  CHECK(rig.store().provenBundles() == std::set<std::string>{"digest"});
}

TEST_CASE("a deferred flash keeps its place in the rollout") {
  Rig rig("r[1-2]-c[01-02]");
  declareRollout(rig);
  rig.bmc.unlockedBy = "password";
  rig.bmc.want(names("r[1-2]-c[01-02]"), {.key = "password"});
  rig.converge();
  CHECK(flashOrder(rig) == "r1-c01 | r1-c02 | r2-c01 r2-c02");
}

TEST_CASE("a device is in no earlier wave than one that it needs") {
  Rig rig("r1-c[01-02],r2-s01");
  declareRollout(rig);
  for (const auto& tray : names("r1-c[01-02]")) rig.bmc.needs[tray] = {{{"r2-s01"}}};
  rig.converge();
  CHECK(flashOrder(rig) == "r2-s01 | r1-c01 r1-c02");
}

}  // namespace
}  // namespace rackform::testing
