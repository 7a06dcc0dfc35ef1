#include "engine/kinds/stage.hpp"

#include <algorithm>
#include <array>
#include <set>

#include "engine/base/text.hpp"

namespace rackform::kinds {
namespace {

using std::chrono::minutes;
using std::chrono::seconds;
using Words = std::vector<std::string>;

/// In the order of Scope.
const Words kScopeNames{"tray", "rack", "fabric", "site"};

struct CheckRules {
  std::string_view name;
  Check check;
  Words scopes;  // The first is the default.
  Words fields;  // Besides those of every stage.
  Duration duration;
  bool timed = false;  // It runs for its duration. For the others that is an estimate.
};

const std::array<CheckRules, 11> kCheckRules{{
    {"nvidia-smi", Check::NvidiaSmi, {"tray", "rack"}, {"arguments"}, seconds(10)},
    {"nvlink", Check::Nvlink, {"tray"}, {"arguments"}, seconds(5)},
    {"ibstat", Check::Ibstat, {"tray"}, {"arguments"}, seconds(5)},
    {"xid", Check::Xid, {"tray"}, {"arguments"}, seconds(5)},
    {"dcgm", Check::Dcgm, {"tray"}, {"arguments", "level"}, seconds(30)},
    {"nvbandwidth", Check::Nvbandwidth, {"tray"}, {"arguments", "minimum"}, minutes(3)},
    {"fio", Check::Fio, {"tray"}, {"arguments", "minimum", "directory"}, minutes(1), true},
    {"nccl", Check::Nccl, kScopeNames, {"arguments", "minimum", "collective"}, minutes(1)},
    {"ib-write-bw", Check::IbWriteBw, {"fabric"}, {"arguments", "minimum"}, seconds(10), true},
    {"training",
     Check::Training,
     kScopeNames,
     {"arguments", "minimum", "model", "size", "steps"},
     minutes(10),
     true},
    {"command",
     Check::Command,
     kScopeNames,
     {"minimum", "command", "reads", "launch", "workload", "precision"},
     minutes(10)},
}};

bool lists(const Words& words, const std::string& word) {
  return std::ranges::find(words, word) != words.end();
}

void checkFieldsAreUsed(const Node& stage, const CheckRules& rules, config::Diagnostics& errors) {
  static const Words everyStage{"name", "check", "scope", "duration", "timeout", "environment"};
  for (const auto& [key, value] : stage.entries) {
    if (value->isInvalid() || lists(everyStage, key->text) || lists(rules.fields, key->text)) {
      continue;
    }
    errors.add(*key, config::inQuotes(key->text) + " does nothing for the check " +
                         config::inQuotes(rules.name) + ", which takes " +
                         config::alternatives(rules.fields));
  }
}

Scope scopeOf(const Node& scope, const CheckRules& rules, config::Diagnostics& errors) {
  const auto name = textOf(scope, rules.scopes.front());
  if (!lists(rules.scopes, name)) {
    errors.add(scope, "the scope of the check " + config::inQuotes(rules.name) + " must be " +
                          config::alternatives(rules.scopes));
  }
  return static_cast<Scope>(std::ranges::find(kScopeNames, name) - kScopeNames.begin());
}

bool isTrainingLog(Tool tool) {
  return tool == Tool::Megatron || tool == Tool::Nemo || tool == Tool::Torchtitan ||
         tool == Tool::Mlperf;
}

bool hasFigure(Tool tool) {
  return tool != Tool::NvidiaSmi && tool != Tool::Dcgmi && tool != Tool::Ibstat &&
         tool != Tool::Xid;
}

void readCommand(const Node& node, SuiteStage& stage, Lowering& lowering) {
  auto& errors = lowering.errors;
  const Node& command = node["command"];
  if (command.isAbsent()) errors.add(node, "the check 'command' needs 'command'");
  stage.command = textsOf(command);
  if (!command.items.empty() && command.items[0]->isScalar() &&
      (stage.command[0].empty() || stage.command[0].starts_with('-'))) {
    errors.add(*command.items[0], "'command' must start with a program");
  }
  stage.reads = toolNamed(textOf(node["reads"]));
  stage.mpi = textOf(node["launch"]) == "mpi";
  stage.workload = textOf(node["workload"]);
  stage.precision = textOf(node["precision"]);
  lowering.checkReference(node["workload"], "Workload", lowering.site.catalog.workloads);

  const auto needs = [&](const char* key, bool (*fits)(Tool), const char* what) {
    if (!node[key].isScalar() || node["reads"].isInvalid()) return;
    if (stage.reads && fits(*stage.reads)) return;
    errors.add(*node.find(key)->key,
               config::inQuotes(key) + " does nothing unless 'reads' is " + what);
  };
  needs("minimum", hasFigure, "a tool that measures a speed");
  for (const auto* key : {"workload", "precision"}) {
    needs(key, isTrainingLog, "megatron, nemo, torchtitan or mlperf");
  }
}

Duration usualDuration(const SuiteStage& stage, const CheckRules& rules) {
  constexpr std::array<Duration, 4> kDcgmLevels{seconds(30), minutes(2), minutes(15), minutes(90)};
  return stage.check == Check::Dcgm ? kDcgmLevels.at(stage.level - 1) : rules.duration;
}

Duration usualTimeout(const SuiteStage& stage) {
  if (stage.check == Check::Training && stage.steps == 0) {
    // Two start-ups, and the steps that are done again after the second.
    return stage.duration + stage.duration / 4 + minutes(20);
  }
  // ib_write_bw runs for its duration on each port in turn, and a tray may have 16.
  if (stage.check == Check::IbWriteBw) return 16 * stage.duration + minutes(5);
  return 3 * stage.duration + minutes(stage.check == Check::Training ? 20 : 5);
}

void readTimes(const Node& node, const CheckRules& rules, SuiteStage& stage,
               config::Diagnostics& errors) {
  const auto duration = positiveDuration(node, "duration", errors);
  const auto timeout = positiveDuration(node, "timeout", errors);
  stage.duration = duration.value_or(usualDuration(stage, rules));
  stage.timeout = timeout.value_or(usualTimeout(stage));
  if (!duration && (!rules.timed || stage.steps != 0)) {
    stage.duration = std::min(stage.duration, stage.timeout);
  } else if (rules.timed && stage.steps == 0 && stage.timeout <= stage.duration &&
             !node["duration"].isInvalid()) {
    errors.add(node["timeout"], "'timeout' must be longer than the stage's duration, " +
                                    formatDuration(stage.duration));
  }
}

}  // namespace

SuiteStage stageOf(const Node& node, Lowering& lowering) {
  auto& errors = lowering.errors;
  SuiteStage stage{.name = textOf(node["name"])};
  const auto* rules = std::ranges::find(kCheckRules, textOf(node["check"]), &CheckRules::name);
  if (rules == kCheckRules.end()) return stage;

  checkFieldsAreUsed(node, *rules, errors);
  stage.check = rules->check;
  stage.scope = scopeOf(node["scope"], *rules, errors);
  stage.minimum = positiveNumber(node, "minimum", errors);
  stage.arguments = textsOf(node["arguments"]);
  mergeEnvironment(stage.environment, node["environment"]);
  stage.level = integerOf(node["level"]).value_or(stage.level);
  stage.directory = textOf(node["directory"]);
  if (stage.check == Check::Nccl) stage.collective = textOf(node["collective"], "all-reduce");
  if (stage.check == Check::Training) {
    stage.model = textOf(node["model"], "dense");
    stage.size = textOf(node["size"], "tray");
    stage.steps = integerOf(node["steps"]).value_or(0);
  }
  if (stage.check == Check::Command) readCommand(node, stage, lowering);
  readTimes(node, *rules, stage, errors);
  return stage;
}

void appendStages(Suite& suite, const Node& stages, Lowering& lowering) {
  std::set<std::string> names;
  for (const auto& stage : suite.stages) names.insert(stage.name);
  for (const auto& item : stages.items) {
    const auto& stage = suite.stages.emplace_back(stageOf(*item, lowering));
    if (!stage.name.empty() && !names.insert(stage.name).second) {
      lowering.errors.add((*item)["name"],
                          "the suite already has a stage named " + config::inQuotes(stage.name));
    }
  }
}

}  // namespace rackform::kinds
