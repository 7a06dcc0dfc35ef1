#include "tests/unit/engine/rig.hpp"

namespace rackform::testing {
namespace {

/// Refuses the first `times` starts, and returns the seconds from the first start to each.
std::vector<long> secondsOfStarts(Rig& rig, std::size_t times, const Unreachable::Details& how) {
  const Time began = rig.world.clock.now();
  std::vector<long> starts;
  rig.bmc.want({"r1-c01"}, {.key = "ntp"});
  rig.world.onCall = [&](std::string_view call, const Step& /*step*/) {
    if (call != "start") return;
    starts.push_back((rig.world.clock.now() - began) / 1s);
    if (starts.size() <= times) throw Unreachable("busy", how);
  };
  rig.apply();
  rig.world.onCall = {};
  return starts;
}

TEST_CASE("retries back off, and give up on a device that was never written to") {
  Rig rig("r1-c01");
  CHECK(secondsOfStarts(rig, 100, {}) == std::vector<long>{0, 2, 6, 14});
  CHECK(rig.store().statuses().at("r1-c01").phase == Phase::Unreachable);
}

TEST_CASE("retries obey Retry-After, and a refused write is not one of the three") {
  Rig rig("r1-c01");
  CHECK(secondsOfStarts(rig, 4, {.retryAfter = 45s}) == std::vector<long>{0, 45, 90, 135, 180});
  CHECK(rig.world["r1-c01"].live["ntp"] == "new");
}

TEST_CASE("what is not transient is not retried") {
  Rig rig("r1-c01");
  CHECK(secondsOfStarts(rig, 1, {.transient = false}) == std::vector<long>{0});
}

TEST_CASE("a write whose answer was lost is looked for before it is sent again") {
  Rig rig("r1-c01");
  rig.bmc.want({"r1-c01"}, {.key = "ntp"});
  int starts = 0;
  rig.world.onCall = [&](std::string_view call, const Step& /*step*/) {
    if (call != "start") return;
    ++starts;
    rig.world["r1-c01"].live["ntp"] = "new";
    throw Unreachable("timed out", {.mayHaveActed = true});
  };
  rig.converge();
  CHECK(starts == 1);
}

TEST_CASE("a value that will not stick is written three times") {
  Rig rig("r1-c[01-02]");
  rig.bmc.want(names("r1-c[01-02]"), {.key = "ntp"});
  rig.world["r1-c01"].drops["ntp"] = 2;
  rig.world["r1-c02"].drops["ntp"] = 100;
  const auto result = rig.apply();
  CHECK(result.troubles.size() == 1);
  CHECK(result.troubles.at("r1-c02").reason == "set ntp: it did not take in 3 tries");
  CHECK(rig.world.seenBy("r1-c01").size() == 3);
  CHECK(rig.world.seenBy("r1-c02").size() == 3);
}

TEST_CASE("a device that has moved on is skipped and named") {
  Rig rig("r1-c[01-03]");
  rig.bmc.want(names("r1-c[01-03]"), {.key = "ntp"});
  const Plan plan = rig.plan();
  rig.world["r1-c01"].live["ntp"] = "other";
  rig.world["r1-c02"].live["ntp"] = "new";
  const auto result = rig.run(plan);
  CHECK(result.troubles.size() == 1);
  CHECK(endedAs(result, Outcome::MovedOn) == Lines{"r1-c01"});
  CHECK(rig.world.whoSaw("ntp=new") == Lines{"r1-c03"});
}

TEST_CASE("nothing is cut while a device that it feeds is held or may be flashing") {
  using State = PowerControl::Flashing::State;
  Rig rig("r1-c01,r1-s01");
  rig.bmc.want({"r1-s01"}, {.key = "outlet", .adjust = [](Step& step) { step.cuts = {"r1-c01"}; }});
  const Time began = rig.world.clock.now();
  SUBCASE("it is blocked by a flash that is running") {
    rig.world["r1-c01"].flashing = {State::Yes, "task 7"};
    const Verdict verdict = rig.apply().troubles.at("r1-s01");
    CHECK(verdict.outcome == Outcome::Blocked);
    CHECK(mentions(verdict.reason, "r1-c01 is flashing: task 7"));
    CHECK(rig.world.log.empty());
  }
  SUBCASE("it waits out one that cannot be known") {
    rig.world["r1-c01"].flashing = {State::Unknown, "no answer", 12min};
    rig.converge();
    CHECK(rig.world.only("r1-s01", "outlet=new").began == began + 12min);
  }
  SUBCASE("it is blocked by a hold on that device") {
    const Plan plan = rig.plan();
    rig.store().hold({"r1-c01"}, {.by = "carol"});
    CHECK(mentions(rig.run(plan).troubles.at("r1-s01").reason, "r1-c01, which is held"));
    CHECK(rig.world.log.empty());
  }
}

}  // namespace
}  // namespace rackform::testing
