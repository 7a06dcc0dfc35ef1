#include "engine/plan/planner.hpp"
#include "engine/run/observe.hpp"
#include "tests/unit/engine/rig.hpp"

namespace rackform::testing {
namespace {

/// A change that yields `steps` in place of its own write.
Wish expandingInto(const std::vector<Step>& steps) {
  return {.key = "ladder", .adjust = [steps](Step& step) { step.forecast = steps; }};
}

/// A tray that takes a survey, which yields a visit, in which one step yields three more.
void declareExpandingTray(Rig& rig) {
  rig.addScheduler();
  rig.bmc.unlockedBy = "password";
  rig.bmc.want({"r1-c01"}, {.key = "password"});
  rig.bmc.want({"r1-c01"}, {.key = "bios", .activation = Activation::Reboot});
  std::vector<Step> rungs;
  for (const char* key : {"first", "second", "ladder"}) {
    Step rung = setStep("nic", "r1-c01", {.key = key});
    if (!rungs.empty()) rung.after = {rungs.back().id};
    rungs.push_back(std::move(rung));
  }
  Wish ladder = expandingInto(rungs);
  ladder.afterActive = {"bios"};
  rig.nic.want({"r1-c01"}, ladder);
}

TEST_CASE("an expansion killed midway makes no write twice") {
  bool samePlan = true;
  SUBCASE("when its plan resumes") {}
  SUBCASE("when a new plan is made") {
    samePlan = false;
  }
  int moment = 0;
  for (;; ++moment) {
    CAPTURE(moment);
    Rig rig("r1-c01");
    declareExpandingTray(rig);
    const Plan plan = rig.plan();
    if (!rig.runAndKill(plan, moment)) break;
    if (samePlan && !rig.store().runFinished(plan.id)) {
      CHECK(rig.run(plan).troubles.empty());
      CHECK(rig.plan().steps.empty());
    } else {
      rig.converge();
    }
    CHECK(rig.world.seenBy("r1-c01") == Lines{"password=new", "drained=yes", "bios=new",
                                              "power=off", "power=on", "first=new", "second=new",
                                              "ladder=new", "drained=no"});
    CHECK(rig.store().openRecords().empty());
  }
  CHECK(moment > 2 * 3 * 9);  // Nine writes, each with its intent, its task and its end.
}

TEST_CASE("yields past the bounds of the plan are refused") {
  Rig rig("r1-c[01-02]");
  Step yield = setStep("bmc", "r1-c01", {.key = "extra"});
  std::string reason;
  SUBCASE("another device") {
    yield.targets = {"r1-c02"};
    reason = "reaches r1-c02";
  }
  SUBCASE("another device's power") {
    yield.cuts = {"r1-c02"};
    reason = "cuts r1-c02";
  }
  SUBCASE("more disruption") {
    yield.disruption = Activation::Reboot;
    reason = "disturbs more";
  }
  SUBCASE("other firmware") {
    yield.bundles = {"digest"};
    reason = "firmware that the plan did not show";
  }
  SUBCASE("erasing") {
    yield.erases = true;
    reason = "no consent";
  }
  rig.bmc.want({"r1-c01"}, expandingInto({yield}));
  const Verdict verdict = rig.apply().troubles.at("r1-c01");
  CHECK(verdict.outcome == Outcome::MovedOn);
  CHECK(mentions(verdict.reason, reason));
  CHECK(rig.world.log.empty());
}

TEST_CASE("a survey that finds more to disturb than the plan showed needs a new plan") {
  Rig rig("r1-c01");
  rig.bmc.unlockedBy = "password";
  rig.bmc.want({"r1-c01"}, {.key = "password"});
  rig.nic.want({"r1-c01"}, {.key = "mode", .activation = Activation::Reboot});
  rig.world["r1-c01"].live["mode"] = "new";
  const Plan plan = rig.plan();
  rig.world["r1-c01"].live["mode"] = "drifted";
  CHECK(endedAs(rig.run(plan), Outcome::MovedOn) == Lines{"r1-c01"});
  CHECK(rig.world.seenBy("r1-c01") == Lines{"password=new"});
}

TEST_CASE("erasing needs consent that names the device") {
  Rig rig("r1-c[01-02]");
  rig.bmc.want({"r1-c01"}, {.key = "disk", .adjust = [](Step& step) { step.erases = true; }});
  SUBCASE("now") {}
  SUBCASE("after a survey") {
    rig.bmc.unlockedBy = "password";
  }
  const Environment environment = rig.environment();
  const auto sightings = observeAll(resourcesOf(environment.providers, {"r1-c01"}, true),
                                    Provider::Depth::Declared, environment);
  const auto planWith = [&](const std::set<std::string>& consent) {
    return makePlan(sightings, rig.site, environment.providers, {.eraseConsent = consent});
  };
  for (const Plan& plan : {planWith({}), planWith({"r1-c02"})}) {
    CHECK(plan.steps.empty());
    CHECK(plan.obstacles.at("r1-c01").remedy == Remedy::Erase);
  }
  const Plan allowed = planWith({"r1-c01"});
  CHECK(allowed.targets() == std::set<std::string>{"r1-c01"});
  CHECK_THROWS_WITH(requireConsent(allowed, {"r1-c02"}),
                    doctest::Contains("erases r1-c01, which needs consent that names it"));
}

TEST_CASE("a value learned during apply passes by reference") {
  Rig rig("r1-c[01-02]");
  Reference reference{"r1-c02/enrol", "receipt"};
  rig.bmc.want({"r1-c02"}, {.key = "enrol"});
  rig.nic.want({"r1-c01"},
               {.key = "peer", .adjust = [&](Step& step) { step.inputs["value"] = reference; }});
  SUBCASE("within a run") {
    CHECK(rig.apply().troubles.empty());
    CHECK(rig.world.seenBy("r1-c01") == Lines{"peer=r1-c02:enrol"});
  }
  SUBCASE("through the journal") {
    const Plan plan = rig.plan();
    REQUIRE(rig.runAndKill(plan, 8));  // Between the two steps.
    REQUIRE(rig.store().recordsOf(plan.id).at(0).state == StepRecord::State::Ended);
    CHECK(rig.run(plan).troubles.empty());
    CHECK(rig.world.seenBy("r1-c01") == Lines{"peer=r1-c02:enrol"});
  }
  SUBCASE("unless it was never learned") {
    reference.output = "address";
    CHECK(endedAs(rig.apply(), Outcome::Failed) == Lines{"r1-c01"});
    CHECK(rig.world.seenBy("r1-c01").empty());
  }
}

}  // namespace
}  // namespace rackform::testing
