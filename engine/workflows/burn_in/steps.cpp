#include "engine/workflows/burn_in/steps.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <set>

#include "engine/base/text.hpp"
#include "engine/plan/engine_steps.hpp"

namespace rackform::burn_in {
namespace {

using namespace std::chrono_literals;

constexpr std::array<std::string_view, 4> kPurposes{"partner", "due", "again", "again-alone"};

Step ownStep(const char* verb, std::string id, std::string summary,
             std::vector<std::string> trays) {
  return {.id = std::move(id),
          .owner = kOwner,
          .verb = verb,
          .summary = std::move(summary),
          .targets = std::move(trays),
          .writes = false};
}

}  // namespace

Step prepareStep(const std::string& tray, const Preparation& preparation) {
  Step step = ownStep(verbs::kPrepare, tray + "/burn-in", "get ready for burn-in", {tray});
  step.arguments["suite"] = preparation.suite;
  step.arguments["purpose"] = kPurposes.at(static_cast<std::size_t>(preparation.purpose));
  if (preparation.booting) step.arguments["booting"] = "true";
  step.estimate = preparation.booting ? Duration(2min) : Duration(5s);
  return step;
}

Preparation preparationOf(const Step& step) {
  Preparation preparation{.suite = valueOf(step.arguments, "suite"),
                          .booting = step.arguments.contains("booting")};
  const auto* const purpose = std::ranges::find(kPurposes, valueOf(step.arguments, "purpose"));
  if (purpose != kPurposes.end())
    preparation.purpose = static_cast<Preparation::Purpose>(purpose - kPurposes.begin());
  return preparation;
}

Step cablingStep(const std::string& fabric, const std::string& suite,
                 std::vector<std::string> trays) {
  Step step = ownStep(verbs::kCabling, "site/burn-in/cabling", "check the cables of " + fabric,
                      std::move(trays));
  step.arguments["suite"] = suite;
  step.estimate = 10s;
  return step;
}

Step ruleStep(std::string id, const DigestedStage& stage, std::vector<std::string> trays) {
  Step step =
      ownStep(verbs::kRule, std::move(id), "burn-in " + stage.stage->name, std::move(trays));
  step.arguments["stage"] = stage.digest;
  return step;
}

Step testStep(const Job& job, const DigestedStage& stage, int round) {
  const auto& name = stage.stage->name;
  Step step =
      ownStep(verbs::kTest, "test-" + job.id,
              round == 0 ? "burn-in " + name : fmt::format("burn-in {}, round {}", name, round + 1),
              job.nodes);
  step.arguments = {{"stage", stage.digest}, {"job", job.id}, {"round", std::to_string(round)}};
  if (job.style == Job::Style::Mpi) step.arguments["launch"] = "mpi";
  step.estimate = stage.stage->duration;
  step.writes = step.cancellable = true;
  return step;
}

int roundOf(const Step& test) {
  const auto text = valueOf(test.arguments, "round");
  int round = 0;
  std::from_chars(text.data(), text.data() + text.size(), round);
  return round;
}

Job runningJobOf(const Step& test) {
  return {.id = valueOf(test.arguments, "job"),
          .nodes = test.targets,
          .style = test.arguments.contains("launch") ? Job::Style::Mpi : Job::Style::EachNode};
}

std::string stageDigestOf(const Step& step) {
  return valueOf(step.arguments, "stage");
}

Step concludeStep(const std::string& scope, std::vector<std::string> trays) {
  return ownStep(verbs::kConclude, scope + "/burn-in/conclude", "end the burn-in",
                 std::move(trays));
}

Step verdictStep(const std::string& tray, const Verdict& verdict) {
  Step step = obstacleStep(tray, verdict);
  step.summary = "burn-in";
  return step;
}

std::vector<std::string> loadedBy(const std::vector<Step>& steps) {
  std::set<std::string> trays;
  for (const auto& step : steps) {
    if (step.owner == kOwner && step.verb == verbs::kRule)
      trays.insert(step.targets.begin(), step.targets.end());
  }
  return {trays.begin(), trays.end()};
}

Trays traysNamed(const std::vector<std::string>& names, const Site& site) {
  Trays trays;
  for (const auto& name : names) {
    if (const Device* device = site.inventory.find(name)) trays.push_back(device);
  }
  return trays;
}

}  // namespace rackform::burn_in
