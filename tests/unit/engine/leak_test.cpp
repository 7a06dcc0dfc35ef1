#include "engine/run/leak_watch.hpp"
#include "tests/unit/engine/rig.hpp"

namespace rackform::testing {
namespace {

TEST_CASE("a leak that a run is the first to see is answered while the run goes on") {
  Rig rig("r1-c[01-03]");
  rig.site.machines["r1-c01"].powerOffOnLeak = true;
  rig.site.machines["r1-c02"];
  rig.bmc.want({"r1-c03"}, {.key = "slow", .takes = 5h});
  rig.bmc.want(names("r1-c[01-02]"), {.key = "ntp"});
  SUBCASE("by a step") {}
  SUBCASE("by a survey that still waits for the host") {
    rig.os.bootTime = 100000h;
    rig.os.want(names("r1-c[01-02]"), {.key = "motd"});
    for (const auto& tray : names("r1-c[01-02]")) rig.bmc.wishes[tray][0].takes = 1min;
  }
  const Plan plan = rig.plan();
  const Time start = rig.world.clock.now();
  rig.world.onCall = [&](std::string_view call, const Step& step) {
    if (call == (rig.os.bootTime ? "start" : "check") && step.id.ends_with("/ntp"))
      rig.world[step.targets.front()].leak = "reads Critical";
  };
  const auto result = rig.run(plan);

  CHECK(rig.world.whoSaw("power=off") == Lines{"r1-c01"});
  CHECK(rig.world.only("r1-c01", "power=off").began <= start + 1min);
  const auto holds = rig.store().holds();
  for (const auto& tray : names("r1-c[01-02]")) {
    CHECK(isForLeak(holds.at(tray)));
    CHECK(holds.at(tray).since <= start + 1min);
  }
  CHECK_FALSE(result.troubles.contains("r1-c03"));
}

TEST_CASE("one Ctrl-C does not stop a leak's power-off") {
  Rig rig("r1-c01");
  rig.site.machines["r1-c01"].powerOffOnLeak = true;
  rig.bmc.want({"r1-c01"}, {.key = "ntp"});
  const Plan plan = rig.plan();
  rig.world["r1-c01"].leak = "reads Critical";
  rig.world.onCall = [&](std::string_view /*call*/, const Step& /*step*/) { rig.interrupts = 1; };
  rig.run(plan);
  CHECK(rig.world.seenBy("r1-c01") == Lines{"power=off"});
}

TEST_CASE("a detector that is only broken sets no hold") {
  Rig rig("r1-c01");
  rig.bmc.want({"r1-c01"}, {.key = "ntp"});
  rig.world.onCall = [](std::string_view /*call*/, const Step& /*step*/) {
    throw Error("leak detector 1 reads Unavailable");
  };
  CHECK(rig.apply().troubles.contains("r1-c01"));
  CHECK(rig.store().holds().empty());
}

}  // namespace
}  // namespace rackform::testing
