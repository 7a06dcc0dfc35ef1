#include "tests/unit/engine/rig.hpp"

namespace rackform::testing {
namespace {

void declareReboots(Rig& rig, const Lines& devices) {
  rig.addScheduler();
  rig.bmc.want(devices, {.key = "bios", .activation = Activation::Reboot});
}

Lines wholeReboot() {
  return {"drained=yes", "bios=new", "power=off", "power=on", "drained=no"};
}

TEST_CASE("a hold during a run ends the writes to its device, until it is released") {
  Rig rig("r1-c[01-02]");
  declareReboots(rig, names("r1-c[01-02]"));
  const auto result = rig.apply(whenStarted("r1-c01/bios", [&] {
    rig.openStore()->hold({"r1-c01"}, {.reason = "a leak", .by = "carol"});
  }));
  CHECK(result.troubles.at("r1-c01").reason == "held by carol: a leak");
  CHECK(rig.world.seenBy("r1-c01") == Lines{"drained=yes", "bios=new"});
  CHECK(rig.world.seenBy("r1-c02") == wholeReboot());
  CHECK(rig.plan().steps.empty());

  rig.store().release({"r1-c01"});
  rig.converge();
  CHECK(rig.world.seenBy("r1-c01") == wholeReboot());
}

TEST_CASE("Ctrl-C finishes what must not be cut and starts nothing else, and the plan resumes") {
  Rig rig("r1-c[01-02]");
  declareReboots(rig, names("r1-c[01-02]"));
  rig.site.rollout.budgetTrays = 1;
  const Plan plan = rig.plan();
  const auto result =
      rig.run(plan, whenStarted("r1-c01/activate-1/power-off", [&] { rig.interrupts = 1; }));
  CHECK(result.interrupted);
  CHECK(endedAs(result, Outcome::Interrupted) == names("r1-c[01-02]"));
  CHECK(rig.world.seenBy("r1-c01") == Lines{"drained=yes", "bios=new", "power=off", "power=on"});
  CHECK(rig.world.seenBy("r1-c02").empty());
  CHECK(rig.store().openRecords().empty());

  rig.interrupts = 0;
  CHECK(rig.run(plan).troubles.empty());
  CHECK(rig.world.seenBy("r1-c01") == wholeReboot());
  CHECK(rig.world.seenBy("r1-c02") == wholeReboot());
  CHECK_THROWS_WITH(rig.run(plan), "this plan has already been applied to its end; plan again");
}

TEST_CASE("a second Ctrl-C leaves at once, and the next apply follows the open write") {
  Rig rig("r1-c01");
  declareReboots(rig, {"r1-c01"});
  const auto result = rig.apply(whenStarted("r1-c01/bios", [&] { rig.interrupts = 2; }));
  CHECK(result.interrupted);
  CHECK(result.elapsed == 30s);
  rig.interrupts = 0;
  rig.converge();
  CHECK(rig.world.seenBy("r1-c01") == wholeReboot());
}

TEST_CASE("a resumed plan gives the budget back to the visit that had it") {
  Rig rig("r1-c[01-02],r1-s[01-02]");
  declareReboots(rig, names("r1-c[01-02]"));
  rig.site.rollout.budgetTrays = 1;
  // r1-c01 has the longer chain, but r1-c02's gate passes first. On replay they pass together.
  rig.bmc.want({"r1-c01"}, firmware());
  rig.bmc.want({"r1-s01"}, {.key = "ntp", .takes = 20s});
  rig.bmc.want({"r1-s02"}, {.key = "ntp"});
  rig.bmc.needs = {{"r1-c01", {{{"r1-s01"}}}}, {"r1-c02", {{{"r1-s02"}}}}};
  const Plan plan = rig.plan();
  rig.run(plan, whenStarted("r1-c02/bios", [&] { rig.interrupts = 2; }));
  rig.interrupts = 0;
  CHECK(rig.run(plan).troubles.empty());
  CHECK(mostAtOnce(rig.world.outages()) == 1);
}

TEST_CASE("a resumed plan gives a device back to the write that is running on it") {
  Rig rig("r1-c01,r1-s01");
  rig.bmc.want({"r1-s01"}, {.key = "ntp"});
  // On replay the queued write is ready first, since less comes before it.
  rig.bmc.want({"r1-c01"}, {.key = "first", .takes = 2s});
  rig.bmc.want({"r1-c01"}, {.key = "second", .takes = 2s, .afterWritten = {"first"}});
  rig.bmc.want({"r1-c01"}, {.key = "running", .takes = 1min, .afterWritten = {"second"}});
  rig.nic.want({"r1-c01"}, {.key = "queued", .takes = 5min});
  rig.nic.needs["r1-c01"] = {{{"r1-s01"}}};
  const Plan plan = rig.plan();
  rig.run(plan, [&](const Event& event) {
    if (event.kind == Event::Kind::Ended && event.step->id == "r1-s01/ntp") rig.interrupts = 2;
  });
  rig.interrupts = 0;
  CHECK(rig.run(plan).troubles.empty());
  CHECK(rig.world.only("r1-c01", "queued=new").began >=
        rig.world.only("r1-c01", "running=new").ends);
}

TEST_CASE("a saved plan leaves alone a device on which a later run left a write open") {
  Rig rig("r1-c01");
  declareReboots(rig, {"r1-c01"});
  const Plan stale = rig.plan();
  rig.apply(whenStarted("r1-c01/bios", [&] { rig.interrupts = 2; }));
  rig.interrupts = 0;
  CHECK(endedAs(rig.run(stale), Outcome::MovedOn) == Lines{"r1-c01"});
  CHECK(rig.world.seenBy("r1-c01") == Lines{"drained=yes", "bios=new"});
}

}  // namespace
}  // namespace rackform::testing
