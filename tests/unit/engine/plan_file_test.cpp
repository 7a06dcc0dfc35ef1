#include "engine/plan/plan_file.hpp"

#include "engine/workflows/reconcile.hpp"
#include "tests/unit/engine/rig.hpp"

namespace rackform::testing {
namespace {

/// Has a survey with a forecast, a gate, waves, a budget, a reference and an obstacle.
Plan variedPlan(Rig& rig) {
  rig.addScheduler();
  rig.site.rollout.budgetRacks = 1;
  rig.site.rollout.failureLimit = 7;
  rig.bmc.want(names("r1-c[01-03]"), firmware());
  rig.nic.unlockedBy = "password";
  rig.nic.want({"r1-c02"}, {.key = "password"});
  rig.bmc.want({"r1-s01"}, {.key = "ntp", .adjust = [](Step& step) {
                              step.inputs["peer"] = {"r1-c01/fw", "receipt"};
                              step.claims.push_back(
                                  {.pool = "inrush", .span = Claim::Span::Start, .atLeast = 5s});
                            }});
  rig.bmc.needs["r1-s01"] = {{names("r1-c[01-03]"), 2}};
  rig.world["r1-c03"].dead = true;
  return rig.plan();
}

Lines timelineOf(const World& world) {
  std::set<std::string> sorted;
  for (const auto& write : world.log) {
    sorted.insert(formatTime(write.began) + " " + write.device + " " + write.text());
  }
  return {sorted.begin(), sorted.end()};
}

TEST_CASE("a saved plan reads back the same, and does the same") {
  const ScratchFolder folder;
  const auto file = folder.path() / "plan.json";
  Rig direct("r1-c[01-03],r1-s01");
  const Plan plan = variedPlan(direct);
  savePlan(file, {plan, folder.path() / "site", folder.path() / "state", true});
  CHECK(looksLikePlan(file));

  const SavedPlan saved = loadPlan(file);
  CHECK(saved.simulated);
  CHECK(std::filesystem::weakly_canonical(std::filesystem::absolute(saved.site)) ==
        folder.path() / "site");
  CHECK(saved.plan.rollout.failureLimit == 7);
  CHECK(saved.plan.estimate == plan.estimate);
  savePlan(folder.path() / "again.json", saved);
  CHECK(readFile(folder.path() / "again.json", 1 << 20) == readFile(file, 1 << 20));

  Rig later("r1-c[01-03],r1-s01");
  variedPlan(later);
  CHECK(endedAs(direct.run(plan), Outcome::Unreachable) == Lines{"r1-c03"});
  CHECK(endedAs(later.run(saved.plan), Outcome::Unreachable) == Lines{"r1-c03"});
  CHECK(later.world.whoSaw("ntp=new") == Lines{"r1-s01"});
  CHECK(timelineOf(later.world) == timelineOf(direct.world));
}

TEST_CASE("a plan file that is not as it was saved is refused") {
  const ScratchFolder folder;
  const auto file = folder.path() / "plan.json";
  Rig rig("r1-c[01-03],r1-s01");
  savePlan(file, {variedPlan(rig), "site", "state"});
  std::string text = readFile(file, 1 << 20);
  const auto edit = [&](std::string_view from, std::string_view to) {
    text.replace(text.find(from), from.size(), to);
  };
  const char* reason = "is cut off or has been edited";
  SUBCASE("cut off") {
    text.resize(text.size() / 2);
  }
  SUBCASE("edited") {
    edit(R"("failureLimit":7)", R"("failureLimit":8)");
  }
  SUBCASE("from a newer release") {
    edit(R"("formatVersion":1)", R"("formatVersion":2)");
    reason = "format 2, from a newer rackform";
  }
  replaceFile(file, text);
  CHECK(looksLikePlan(file));
  CHECK_THROWS_WITH(loadPlan(file), doctest::Contains(reason));
}

TEST_CASE("a plan is refused once the site asks something else of its devices") {
  Rig rig("r1-c[01-02]");
  rig.bmc.want({"r1-c01"}, {.key = "ntp"});
  const Plan plan = rig.plan();
  std::string edited = "r1-c02";
  rig.site.settingsOf = [&](const std::string& device) {
    return std::vector<Setting>(device == edited ? 1 : 0, {"power", "off"});
  };
  CHECK_NOTHROW(requireSameDeclarations(plan, rig.site));
  edited = "r1-c01";
  CHECK_THROWS_WITH(requireSameDeclarations(plan, rig.site), doctest::Contains("asks of r1-c01"));
}

TEST_CASE("an offline plan cannot be applied") {
  Rig rig("r1-c01");
  rig.bmc.want({"r1-c01"}, {.key = "ntp"});
  const Plan plan = planOffline({"r1-c01"}, rig.site, rig.environment().providers);
  CHECK(plan.changes.size() == 1);
  CHECK_THROWS_WITH(rig.run(plan), doctest::Contains("made offline"));
}

}  // namespace
}  // namespace rackform::testing
