#include <future>

#include "providers/state/leases.hpp"
#include "tests/unit/engine/rig.hpp"

namespace rackform::testing {
namespace {

void declareTwoWrites(Rig& rig, const Lines& devices) {
  rig.bmc.want(devices, {.key = "first"});
  rig.bmc.want(devices, {.key = "second", .afterWritten = {"first"}});
}

TEST_CASE("a frozen apply that has lost its lease writes no more") {
  Rig rig("r[1-2]-c01");
  declareTwoWrites(rig, names("r[1-2]-c01"));
  const auto other = rig.openStore();
  const Plan plan = rig.plan();
  const auto freeze = whenStarted("r1-c01/first", [&] {
    CHECK(other->acquireLeases({"r1"}).contains("r1"));
    rig.leaseClock.advance(state::Leases::kTerm);
    CHECK(other->acquireLeases({"r1"}).empty());
  });

  const auto result = rig.run(plan, freeze);
  CHECK(endedAs(result, Outcome::Blocked) == Lines{"r1-c01"});
  CHECK(mentions(result.troubles.at("r1-c01").reason, "taken over the lease on r1"));
  CHECK(rig.world.seenBy("r1-c01") == Lines{"first=new"});
  CHECK(rig.world.seenBy("r2-c01") == Lines{"first=new", "second=new"});
  CHECK(rig.store().foreignLeases().contains("r1"));
  CHECK(rig.store().openRecords().size() == 1);  // It is the new holder's to end.

  CHECK(rig.run(plan, {}, other.get()).troubles.empty());
  CHECK(rig.world.seenBy("r1-c01") == Lines{"first=new", "second=new"});
}

TEST_CASE("a lease lost between the look and the write stops the write") {
  Rig rig("r1-c01");
  rig.bmc.want({"r1-c01"}, {.key = "ntp"});
  const auto other = rig.openStore();
  rig.world.onCall = [&](std::string_view /*call*/, const Step& /*step*/) {
    do {  // The run may renew its lease before it is taken.
      rig.leaseClock.advance(state::Leases::kTerm);
    } while (!other->acquireLeases({"r1"}).empty());
  };
  CHECK(endedAs(rig.apply(), Outcome::Blocked) == Lines{"r1-c01"});
  CHECK(rig.world.log.empty());
}

TEST_CASE("a dead apply's lease is taken over at once") {
  Rig rig("r1-c01");
  declareTwoWrites(rig, {"r1-c01"});
  auto holder = rig.openStore();
  holder->acquireLeases({"r1"});
  CHECK(rig.plan().devicesWith(Outcome::Blocked) == Lines{"r1-c01"});
  holder.reset();  // It never let go, and the lease clock stands still.
  rig.converge();
  CHECK(rig.world.seenBy("r1-c01") == Lines{"first=new", "second=new"});
}

TEST_CASE("a holder that renews keeps its lease") {
  Rig rig("r1-c01");
  rig.store().acquireLeases({"r1"});
  for (int half = 0; half < 4; ++half) {
    rig.leaseClock.advance(state::Leases::kTerm / 2);
    rig.store().renewLeases();
  }
  CHECK(rig.openStore()->acquireLeases({"r1"}).contains("r1"));
}

TEST_CASE("two applies run at once on different racks, and not on the same one") {
  Rig rig("r[1-2]-c[01-02]");
  declareTwoWrites(rig, names("r[1-2]-c[01-02]"));
  const auto other = rig.openStore();
  const Plan sameRack = rig.plan({"r1-c02"}, other.get());

  // Each apply is held in mid-write until the other is too.
  std::promise<void> bobWrites;
  std::promise<void> aliceHasLooked;
  std::future<RunResult> bob;
  const auto meanwhile = whenStarted("r1-c01/first", [&] {
    const Verdict refusal = rig.run(sameRack, {}, other.get()).troubles.at("r1-c02");
    CHECK(refusal.outcome == Outcome::Blocked);
    CHECK(mentions(refusal.reason, "another apply (alice"));
    CHECK(rig.plan({}, other.get()).devicesWith(Outcome::Blocked) == names("r1-c[01-02]"));

    bob = std::async(std::launch::async, [&] {
      const auto pause = whenStarted("r2-c01/first", [&] {
        bobWrites.set_value();
        aliceHasLooked.get_future().wait_for(30s);
      });
      return rig.run(rig.plan({"r2-c01"}, other.get()), pause, other.get());
    });
    CHECK(bobWrites.get_future().wait_for(30s) == std::future_status::ready);
    CHECK(rig.openStore("carol")->foreignLeases().size() == 2);
    aliceHasLooked.set_value();
  });

  CHECK(rig.run(rig.plan({"r1-c01"}), meanwhile).troubles.empty());
  CHECK(bob.get().troubles.empty());
  CHECK(rig.world.whoSaw("second=new") == Lines{"r1-c01", "r2-c01"});
  CHECK(rig.world.seenBy("r1-c02").empty());
  CHECK(rig.run(sameRack, {}, other.get()).troubles.empty());
  CHECK(rig.world.seenBy("r1-c02") == Lines{"first=new", "second=new"});
}

}  // namespace
}  // namespace rackform::testing
