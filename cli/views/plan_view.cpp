#include "cli/views/plan_view.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>
#include <tuple>

#include "cli/views/output.hpp"
#include "engine/base/names.hpp"
#include "engine/base/text.hpp"
#include "engine/contract/enum_names.hpp"
#include "engine/workflows/burn_in/steps.hpp"

namespace rackform::cli {
namespace {

using Names = std::vector<std::string>;

std::vector<Trouble> obstaclesOf(const Plan& plan, Workspace& workspace) {
  if (plan.obstacles.empty()) return {};
  return troublesFrom(plan.obstacles, plan.offline ? Statuses{} : workspace.store().statuses(),
                      workspace.now());
}

std::string shownValue(const std::string& value) {
  return value.empty() ? "\"\"" : printable(value);
}

/// Folds the devices that share a change, and then the fields that share devices and values.
std::string changeLines(const std::vector<PlannedChange>& changes, bool deferred) {
  std::map<std::pair<std::string, std::string>, Names> devicesByChange;
  for (const auto& [device, change, isDeferred] : changes) {
    if (isDeferred != deferred) continue;
    const auto move =
        (change.from ? shownValue(*change.from) : "?") + " -> " + shownValue(change.to);
    devicesByChange[{change.field, move}].push_back(device);
  }
  std::map<std::pair<std::string, std::string>, Names> fields;
  std::map<std::string, std::size_t> counts;
  for (const auto& [change, devices] : devicesByChange) {
    const auto names = folded(devices);
    counts[names] = devices.size();
    fields[{names, change.second}].push_back(printable(change.first));
  }
  std::vector<std::tuple<std::size_t, std::string, std::string>> lines;
  for (const auto& [shared, names] : fields) {
    for (const auto& field : foldNames(names)) {
      lines.emplace_back(~counts[shared.first], shared.first, field + " " + shared.second);
    }
  }
  std::ranges::sort(lines);  // What most devices share comes first.
  std::string text;
  for (const auto& [rank, devices, change] : lines)
    text += fmt::format("  {}: {}\n", devices, change);
  return text;
}

std::string disturbanceLines(const Plan& plan) {
  constexpr std::array kEffects{"nothing is restarted, but running work may be cut off",
                                "only the management controller restarts",
                                "the host is rebooted, or shut down if it is to be off",
                                "the host goes down while the whole tray is power-cycled"};
  std::map<Activation, Names, std::greater<>> disturbed;
  for (const auto& visit : plan.visits) {
    std::ranges::copy(visit.devices, std::back_inserter(disturbed[visit.disruption]));
  }
  std::string text;
  for (const auto& [disruption, devices] : disturbed) {
    text += fmt::format("  {}: {}\n", folded(devices),
                        kEffects.at(static_cast<std::size_t>(disruption)));
  }
  if (const auto loaded = burn_in::loadedBy(plan.steps); !loaded.empty()) {
    text +=
        fmt::format("  {}: burn-in loads the GPUs fully, unless they are in use\n", folded(loaded));
  }
  return text;
}

std::string rolloutLines(const Plan& plan) {
  constexpr int kWavesShown = 3;
  std::map<int, Names> waves;
  int last = 0;
  for (const auto& visit : plan.visits) {
    if (visit.wave < 0) continue;
    last = std::max(last, visit.wave);
    std::ranges::copy(
        visit.devices,
        std::back_inserter(waves[visit.resumed ? -1 : std::min(visit.wave, kWavesShown)]));
  }
  std::string text;
  for (const auto& [wave, devices] : waves) {
    std::string name = wave == 0 ? "canary" : fmt::format("wave {}", wave);
    if (wave < 0) name = "resumed first";
    if (wave == kWavesShown && last > wave) name = fmt::format("waves {} to {}", wave, last);
    text += fmt::format("  {}: {}\n", name, folded(devices));
  }
  if (waves.empty()) return text;
  if (std::ranges::any_of(
          plan.visits, [](const auto& one) { return one.wave == 0 && one.devices.size() > 1; })) {
    text += fmt::format("  Where several change together, each new bundle goes to {} first.\n",
                        counted(static_cast<std::size_t>(plan.rollout.canary), "device"));
  }
  return text +
         fmt::format("  A bundle stops {}after {}.\n",
                     waves.contains(0) ? "if its canary fails, or " : "",
                     counted(static_cast<std::size_t>(plan.rollout.failureLimit), "failure"));
}

std::string noticeLines(const Plan& plan) {
  std::map<std::string, Names> devicesByNotice;
  for (const auto& [device, text] : plan.notices) devicesByNotice[text].push_back(device);
  std::string text;
  for (const auto& [notice, devices] : devicesByNotice) {
    text += fmt::format("  {}: {}\n", folded(devices), printable(notice));
  }
  return text;
}

std::string summaryLine(const Plan& plan) {
  const auto changing = plan.targets().size();
  const auto aside = plan.obstacles.size();
  const auto fine = plan.declarations.size() - std::min(plan.declarations.size(), changing + aside);
  Names parts;
  if (changing > 0) {
    parts.push_back(fmt::format("{} to change, in about {}", counted(changing, "device"),
                                formatDuration(plan.estimate)));
  }
  if (fine > 0 || changing + aside == 0) parts.push_back(counted(fine, "device") + " as declared");
  if (aside > 0) parts.push_back(counted(aside, "device") + " left alone");
  return (changing + aside == 0 ? "No changes: " : "Plan: ") + joined(parts, "; ") + ".\n";
}

}  // namespace

std::string planText(const Plan& plan, Workspace& workspace) {
  std::string text = fmt::format("Site {}{}\n", workspace.title(),
                                 plan.offline ? ", offline: as if from factory state" : "");
  const auto section = [&](std::string_view title, const std::string& lines) {
    if (!lines.empty()) text += fmt::format("\n{}\n{}", title, lines);
  };
  section("Changes", changeLines(plan.changes, false));
  section(
      "Then, at most (these devices are read again first, and what is already right is left out)",
      changeLines(plan.changes, true));
  section("Disturbs", disturbanceLines(plan));
  section("Firmware rollout", rolloutLines(plan));
  section("Notes", noticeLines(plan));
  section("Left alone", troubleText(workspace.options(), obstaclesOf(plan, workspace)));
  section("Held back on those", changeLines(plan.withheld, false));
  return text + "\n" + summaryLine(plan);
}

json::object planJson(const Plan& plan, Workspace& workspace) {
  json::array changes;
  for (const auto* list : {&plan.changes, &plan.withheld}) {
    for (const auto& [device, change, deferred] : *list) {
      changes.emplace_back(json::object{{"device", device},
                                        {"field", change.field},
                                        {"from", change.from ? json::value(*change.from) : nullptr},
                                        {"to", change.to},
                                        {"deferred", deferred},
                                        {"blocked", list == &plan.withheld}});
    }
  }
  json::array visits;
  for (const auto& visit : plan.visits) {
    visits.emplace_back(json::object{{"devices", jsonArray(visit.devices)},
                                     {"disruption", enumName(visit.disruption)},
                                     {"wave", visit.wave < 0 ? nullptr : json::value(visit.wave)}});
  }
  json::array notices;
  for (const auto& [device, text] : plan.notices) {
    notices.emplace_back(json::object{{"device", device}, {"text", text}});
  }
  json::object document{{"site", workspace.site().name},
                        {"id", plan.id},
                        {"simulated", workspace.simulated()},
                        {"offline", plan.offline}};
  document["changes"] = std::move(changes);
  document["unreachable"] = jsonArray(plan.devicesWith(Outcome::Unreachable));
  document["leftAlone"] = troubleJson(workspace.options(), obstaclesOf(plan, workspace));
  document["visits"] = std::move(visits);
  document["notices"] = std::move(notices);
  document["estimatedSeconds"] = std::chrono::ceil<std::chrono::seconds>(plan.estimate).count();
  return document;
}

}  // namespace rackform::cli
