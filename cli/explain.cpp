#include <fmt/format.h>

#include <algorithm>

#include "cli/commands.hpp"
#include "cli/views/output.hpp"
#include "cli/views/trouble.hpp"
#include "cli/workspace.hpp"
#include "engine/base/text.hpp"
#include "engine/contract/enum_names.hpp"
#include "engine/contract/step_json.hpp"
#include "engine/workflows/burn_in/acceptance.hpp"
#include "engine/workflows/burn_in/steps.hpp"
#include "engine/workflows/status.hpp"

namespace rackform::cli {
namespace {

constexpr int kHistoryShown = 50;

struct Explanation {
  const Device& device;
  Trouble standing;
  std::vector<Setting> settings;
  Values identity;
  std::vector<StepRecord> history;
  std::vector<StageResult> stages;
  std::vector<std::string> logs;  // Of the tests that it did not pass.
};

/// Burn-in's steps that only decide say nothing of what was done to a device.
std::vector<StepRecord> historyOf(const std::string& device, Store& store) {
  auto records = store.history(device, 10 * kHistoryShown);
  std::erase_if(records, [](const StepRecord& record) {
    return record.step.owner == burn_in::kOwner && !record.step.writes && record.verdict.ok();
  });
  records.erase(records.begin(),
                records.end() - std::min<std::ptrdiff_t>(kHistoryShown, std::ssize(records)));
  return records;
}

void addBurnIn(Explanation& what, Workspace& workspace) {
  const auto acceptance = burn_in::acceptanceOf({&what.device}, workspace.site(), workspace.store(),
                                                workspace.simulated(), true);
  if (acceptance.racks.empty()) return;
  what.stages = acceptance.racks.front().trays.front().stages;
  for (const auto& trial : acceptance.trials) {
    if (!trial.log.empty()) what.logs.push_back(trial.log);
  }
}

std::string burnInLines(const Explanation& what) {
  std::vector<std::vector<std::string>> rows;
  rows.reserve(what.stages.size());
  for (const auto& result : what.stages) {
    rows.push_back(
        {formatTime(result.at), result.stage, std::string(nameOf(result.grade)), result.reason});
  }
  std::string text = table(rows, "  ");
  for (const auto& log : what.logs) text += "  log: " + printable(log) + "\n";
  return text.empty() ? text : "\nBurn-in\n" + text;
}

std::string resultOf(const StepRecord& record) {
  if (record.state == StepRecord::State::Ended)
    return std::string(enumName(record.verdict.outcome));
  return record.state == StepRecord::State::Running ? "running" : "sent";
}

std::string placeOf(const Device& device) {
  std::string place(nameOf(device.role));
  if (!device.rack.empty()) place += " in " + device.rack;
  if (device.slot > 0) place += fmt::format(", slot {}", device.slot);
  if (device.gpus > 0) place += ", " + counted(static_cast<std::size_t>(device.gpus), "GPU");
  return place;
}

std::string explanationText(const Explanation& what, const Workspace& workspace) {
  std::vector<std::vector<std::string>> about{{"declared at", what.device.origin.text()}};
  std::vector<std::string> labels;
  for (const auto& [key, value] : what.device.labels)
    labels.push_back(fmt::format("{}={}", key, value));
  about.push_back({"labels", joined(labels, ",")});
  for (const auto& [key, value] : what.identity) about.push_back({"pinned " + key, value});
  std::vector<std::vector<std::string>> settings;
  settings.reserve(what.settings.size());
  for (const auto& [path, value, origin] : what.settings)
    settings.push_back({path, value, origin.text()});
  std::vector<std::vector<std::string>> history;
  history.reserve(what.history.size());
  for (const auto& record : what.history) {
    history.push_back({formatTime(record.startedAt), record.step.summary, resultOf(record),
                       formatDuration(record.updatedAt - record.startedAt), record.verdict.reason});
  }
  return fmt::format(
      "{} of site {}: {}\n{}\nStatus\n{}{}\nSettings\n{}\nHistory\n{}", what.device.name,
      workspace.title(), placeOf(what.device), table(about, "  "),
      troubleText(workspace.options(), {what.standing}), burnInLines(what), table(settings, "  "),
      history.empty() ? "  Nothing has been applied to it.\n" : table(history, "  "));
}

json::object explanationJson(const Explanation& what, const Workspace& workspace) {
  json::object document = standingJson(workspace.options(), what.standing);
  document["simulated"] = workspace.simulated();
  document["role"] = nameOf(what.device.role);
  document["rack"] = textOrNull(what.device.rack);
  document["slot"] = what.device.slot > 0 ? json::value(what.device.slot) : nullptr;
  document["gpus"] = what.device.gpus;
  document["labels"] = valuesToJson(what.device.labels);
  document["pinned"] = valuesToJson(what.identity);
  auto& settings = document["settings"].emplace_array();
  for (const auto& [path, value, origin] : what.settings) {
    settings.emplace_back(
        json::object{{"path", path}, {"value", value}, {"origin", origin.text()}});
  }
  auto& stages = document["burnIn"].emplace_array();
  for (const auto& result : what.stages) {
    stages.emplace_back(json::object{{"time", formatTime(result.at)},
                                     {"stage", result.stage},
                                     {"verdict", nameOf(result.grade)},
                                     {"reason", result.reason}});
  }
  document["logs"] = jsonArray(what.logs);
  auto& history = document["history"].emplace_array();
  for (const auto& record : what.history) {
    history.emplace_back(json::object{{"time", formatTime(record.startedAt)},
                                      {"run", record.run},
                                      {"verb", record.step.verb},
                                      {"summary", record.step.summary},
                                      {"writes", record.writes},
                                      {"result", resultOf(record)},
                                      {"reason", record.verdict.reason}});
  }
  return document;
}

}  // namespace

int runExplain(const Options& options) {
  Workspace workspace(options);
  const Site& site = workspace.site();
  if (std::ranges::count(site.inventory.racks(), options.name, &Rack::name) > 0) {
    throw Error(
        fmt::format("{} is a rack; explain takes one of its devices: {}", options.name, [&] {
          std::vector<std::string> names;
          for (const Device* device : site.inventory.select({options.name}, {}))
            names.push_back(device->name);
          return folded(names);
        }()));
  }
  const Device& device = site.inventory.at(options.name);
  Store& store = workspace.store();
  Explanation what{
      device,
      standingOf(device.name, statusOf({&device}, site, store, workspace.simulated()).front(),
                 workspace.now()),
      site.settingsOf(device.name), pinsIn(store.notes(device.name)),
      historyOf(device.name, store)};
  addBurnIn(what, workspace);
  if (what.standing.remedy == Remedy::Explain) {
    // What is left after reading this is to mend the cause and try again, or to let a run go on.
    const bool inRun = what.standing.label == "working" || what.standing.label == "waiting";
    what.standing.remedy = inRun ? Remedy::Status : Remedy::Apply;
  }
  if (options.json) {
    printJson(explanationJson(what, workspace));
  } else {
    printResult(explanationText(what, workspace));
  }
  return kExitSuccess;
}

}  // namespace rackform::cli
