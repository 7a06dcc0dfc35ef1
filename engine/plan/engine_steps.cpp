#include "engine/plan/engine_steps.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <map>
#include <set>

#include "engine/base/names.hpp"
#include "engine/base/text.hpp"
#include "engine/contract/enum_names.hpp"

namespace rackform {
namespace {

int numberArgument(const Step& step, const std::string& key, int otherwise) {
  if (const auto found = step.arguments.find(key); found != step.arguments.end()) {
    std::from_chars(found->second.data(), found->second.data() + found->second.size(), otherwise);
  }
  return otherwise;
}

}  // namespace

Step engineStep(const char* verb, std::string id, std::string summary) {
  return {.id = std::move(id),
          .owner = kEngine,
          .verb = verb,
          .summary = std::move(summary),
          .writes = false};
}

Step gateStep(const Need& need) {
  const auto minimum = need.minimum.value_or(need.devices.size());
  const auto names = joined(foldNames(need.devices), ",");
  Step gate = engineStep(
      verbs::kGate, fmt::format("gate/{}/{}", minimum, names),
      minimum == 0 ? "wait for " + names : fmt::format("wait for {} of {}", minimum, names));
  gate.arguments = {{"devices", joined(need.devices, ",")}, {"minimum", std::to_string(minimum)}};
  if (need.supply) {
    gate.id += "/running";
    gate.summary += " to run";
    gate.arguments["supply"] = "true";
  }
  return gate;
}

Need needOf(const Step& gate) {
  const auto devices = gate.arguments.find("devices");
  if (devices == gate.arguments.end()) return {};
  return {split(devices->second, ','), numberArgument(gate, "minimum", 0), isSupplyGate(gate)};
}

bool isSupplyGate(const Step& gate) {
  return isEngineStep(gate, verbs::kGate) && gate.arguments.contains("supply");
}

Step suppliesStep(const std::string& device) {
  Step step = engineStep(verbs::kSupplies, device + "/supplies", "count it as running");
  step.targets = {device};
  return step;
}

void setHasTurns(Step& open) {
  open.arguments["turns"] = "true";
}

bool hasTurns(const Step& open) {
  return open.arguments.contains("turns");
}

void setSparesCanary(Step& open) {
  open.arguments["image"] = "true";
}

bool sparesCanary(const Step& open) {
  return isEngineStep(open, verbs::kOpenVisit) && open.arguments.contains("image");
}

std::vector<std::string> erasedBy(const Step& step) {
  if (!step.erases) return {};
  if (!isEngineStep(step, verbs::kSurvey)) return step.targets;
  std::vector<std::string> devices;
  for (auto& name : split(valueOf(step.arguments, "erases"), ',')) {
    if (!name.empty()) devices.push_back(std::move(name));
  }
  return devices;
}

void setErased(Step& survey, const std::vector<std::string>& devices) {
  survey.erases = !devices.empty();
  if (survey.erases) survey.arguments["erases"] = joined(devices, ",");
}

void wireGates(std::vector<Step>& steps) {
  std::set<std::string> gates;
  std::erase_if(steps, [&](const Step& step) {
    return isEngineStep(step, verbs::kGate) && !gates.insert(step.id).second;
  });
  std::map<std::string, std::vector<Step*>> counting;
  for (auto& step : steps) {
    if (!isEngineStep(step, verbs::kGate)) continue;
    for (const auto& device : needOf(step).devices) counting[device].push_back(&step);
  }
  for (const auto& step : steps) {
    if (isEngineStep(step, verbs::kOpenVisit) || step.drains || step.releases) continue;
    const bool survey = isEngineStep(step, verbs::kSurvey);
    for (const auto& target : survey ? membersOf(step) : step.targets) {
      const auto found = counting.find(target);
      if (found == counting.end()) continue;
      for (Step* gate : found->second) {
        // A gate that comes before a survey counts members that have nothing left for it to do.
        if (survey && std::ranges::count(step.afterEnd, gate->id) > 0) continue;
        if (isSupplyGate(*gate) && !isEngineStep(step, verbs::kSupplies)) continue;
        gate->afterEnd.push_back(step.id);
      }
    }
  }
}

void setMembers(Step& survey, const std::vector<std::string>& devices) {
  survey.arguments["members"] = joined(devices, ",");
}

std::vector<std::string> membersOf(const Step& survey) {
  return split(valueOf(survey.arguments, "members"), ',');
}

int surveysLeftAfter(const Step& survey) {
  constexpr int kMaxNestedSurveys = 5;
  return kMaxNestedSurveys - static_cast<int>(std::ranges::count(survey.id, '>'));
}

std::string waveId(int wave) {
  return "wave/" + std::to_string(wave);
}

void setWave(Step& survey, int wave) {
  survey.arguments["wave"] = std::to_string(wave);
}

int waveOf(const Step& survey) {
  return numberArgument(survey, "wave", -1);
}

Step obstacleStep(const std::string& device, const Verdict& verdict) {
  Step step = engineStep(verbs::kObstacle, device + "/obstacle", "leave it alone");
  step.targets = {device};
  step.arguments = {{"outcome", std::string(enumName(verdict.outcome))},
                    {"reason", verdict.reason},
                    {"remedy", std::string(enumName(verdict.remedy))}};
  return step;
}

Verdict verdictOf(const Step& obstacle) {
  return {enumNamed<Outcome>(obstacle.arguments.at("outcome")), obstacle.arguments.at("reason"),
          enumNamed<Remedy>(obstacle.arguments.at("remedy"))};
}

}  // namespace rackform
