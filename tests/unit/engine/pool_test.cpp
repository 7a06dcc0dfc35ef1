#include "tests/unit/engine/rig.hpp"

namespace rackform::testing {
namespace {

Wish staggered(int batch) {
  return {.key = "spin", .takes = 1min, .adjust = [batch](Step& step) {
            step.claims.push_back(
                {.pool = "inrush", .capacity = batch, .span = Claim::Span::Start, .atLeast = 5s});
          }};
}

/// The most writes that began within any five seconds.
std::size_t mostInOneInterval(std::vector<Write> writes) {
  for (auto& write : writes) write.ends = write.began + 5s;
  return mostAtOnce(writes);
}

TEST_CASE("a device takes one write at a time, and devices work side by side") {
  Rig rig("r1-c[01-04]");
  for (const char* key : {"a", "b"}) rig.bmc.want(names("r1-c[01-04]"), {.key = key});
  rig.nic.want(names("r1-c[01-04]"), {.key = "c"});
  CHECK(rig.apply().elapsed == 30s);
  CHECK(mostAtOnce(rig.world.log) == 4);
}

TEST_CASE("starts are staggered, and the writes then run together") {
  Rig rig("r1-c[01-07]");
  rig.bmc.want(names("r1-c[01-07]"), staggered(3));
  CHECK(rig.apply().elapsed == 2 * 5s + 1min);
  CHECK(mostInOneInterval(rig.world.log) == 3);
  CHECK(mostAtOnce(rig.world.log) == 7);
}

TEST_CASE("a second try is staggered like a first") {
  Rig rig("r1-c[01-18]");
  rig.bmc.want(names("r1-c[01-18]"), staggered(1));
  rig.world["r1-c01"].drops["spin"] = 1;
  rig.converge();
  CHECK(rig.world.log.size() == 19);
  CHECK(mostInOneInterval(rig.world.log) == 1);
}

TEST_CASE("the estimate is the time that it takes when every step takes its own") {
  Rig rig("r[1-3]-c[01-04]");
  rig.addScheduler();
  rig.site.rollout.budgetTrays = 2;
  rig.bmc.want(names("r[1-3]-c[01-04]"), firmware());
  const Plan plan = rig.plan();
  // The canary, and then two batches in each rack.
  CHECK(plan.estimate == 7 * (30s + 10min + 20s + 3min + 1min + 1s));
  CHECK(rig.run(plan).elapsed == plan.estimate);
}

TEST_CASE("the estimate counts staggered starts") {
  Rig rig("r1-c[01-07]");
  rig.bmc.want(names("r1-c[01-07]"), staggered(2));
  const Plan plan = rig.plan();
  CHECK(plan.estimate == 3 * 5s + 1min);
  CHECK(rig.run(plan).elapsed == plan.estimate);
}

}  // namespace
}  // namespace rackform::testing
