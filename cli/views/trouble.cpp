#include "cli/views/trouble.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "cli/views/errand_view.hpp"
#include "cli/views/output.hpp"
#include "engine/base/names.hpp"
#include "engine/base/text.hpp"
#include "engine/contract/enum_names.hpp"
#include "engine/workflows/floor/holds.hpp"

namespace rackform::cli {
namespace {

std::string ageText(std::optional<Duration> age, bool varies) {
  if (!age) return {};
  return *age < std::chrono::seconds(1) ? " as of now"
                                        : (varies ? " for up to " : " for ") + formatDuration(*age);
}

/// `power on` lifts the hold of a power-off, and starts the devices in order.
std::string commandAfter(const Options& options, const Trouble& trouble,
                         const std::vector<std::string>& devices) {
  if (trouble.remedy == Remedy::Release && floor::isForPowerOff(floor::holdToldOf(trouble.reason)))
    return errandCommand(options, "power on", devices);
  return nextCommand(options, trouble.remedy, devices);
}

json::object troubleObject(const Options& options, const Trouble& trouble, const char* deviceKey,
                           const char* labelKey) {
  return {{deviceKey, trouble.device},
          {labelKey, trouble.label},
          {"reason", trouble.reason},
          {"ageSeconds", trouble.age ? json::value(trouble.age->count() / 1000) : nullptr},
          {"next", textOrNull(commandAfter(options, trouble, {trouble.device}))}};
}

}  // namespace

std::vector<Trouble> troublesFrom(const std::map<std::string, Verdict>& verdicts,
                                  const Statuses& statuses, Time now) {
  std::vector<Trouble> troubles;
  for (const auto& [device, verdict] : verdicts) {
    Trouble trouble{device, std::string(enumName(verdict.outcome)), verdict.reason, verdict.remedy};
    const auto status = statuses.find(device);
    if (status != statuses.end() && status->second.reason == verdict.reason) {
      trouble.age = std::max(Duration{0}, now - status->second.since);
    }
    troubles.push_back(std::move(trouble));
  }
  std::ranges::sort(troubles, naturalLess, &Trouble::device);
  return troubles;
}

Trouble standingOf(const std::string& device, const DeviceStatus& status, Time now) {
  Trouble standing{device, std::string(enumName(status.phase)), status.reason, status.remedy};
  if (status.since != Time{}) standing.age = std::max(Duration{0}, now - status.since);
  return standing;
}

json::object standingJson(const Options& options, const Trouble& standing) {
  return troubleObject(options, standing, "name", "phase");
}

std::string nextCommand(const Options& options, Remedy remedy,
                        const std::vector<std::string>& devices) {
  if (remedy == Remedy::None || options.local) return {};
  std::string_view verb = enumName(remedy);
  if (remedy == Remedy::BurnIn) verb = "burn-in run";
  if (remedy == Remedy::Lift) verb = "quarantine";
  if (remedy == Remedy::Erase) verb = options.retrying ? "retry" : "apply";
  std::string command = fmt::format("rackform {} {}", verb, shellWord(options.site));
  if (remedy == Remedy::BurnIn) {
    command += " --only-due";  // With no target, since a tray is tested beside others.
    if (!options.suite.empty()) command += " --suite " + shellWord(options.suite);
  } else if (remedy == Remedy::Lift) {
    command += " " + shellWord(folded(devices)) + " --lift";
  } else if (remedy == Remedy::Erase) {
    if (options.retrying) command += " " + shellWord(folded(devices));
    command += " --allow-erase " + shellWord(folded(devices));
  } else if (remedy == Remedy::Explain) {
    command += " " + shellWord(devices.front());
  } else if (remedy == Remedy::Accept || remedy == Remedy::Release) {
    command += " " + shellWord(folded(devices));
  } else if (remedy != Remedy::Status && !devices.empty()) {
    command += " --target " + shellWord(folded(devices));
  }
  if (options.sim) command += " --sim";
  const bool contacts = remedy == Remedy::Apply || remedy == Remedy::Plan ||
                        remedy == Remedy::Discover || remedy == Remedy::Erase ||
                        remedy == Remedy::BurnIn;
  if (contacts && options.timeScale && !options.sim)
    command += fmt::format(" --time-scale {}", *options.timeScale);
  if (!options.state.empty()) command += " --state " + shellWord(options.state);
  return command;
}

std::string troubleText(const Options& options, const std::vector<Trouble>& troubles) {
  struct Cause {
    const Trouble* first;
    std::vector<std::string> devices;
    std::optional<Duration> oldest;
    bool agesVary = false;
  };
  std::vector<Cause> causes;
  std::map<std::string, std::size_t> positions;
  for (const auto& trouble : troubles) {
    const auto [position, added] = positions.emplace(trouble.label + trouble.reason, causes.size());
    if (added) causes.push_back({&trouble});
    Cause& cause = causes[position->second];
    cause.devices.push_back(trouble.device);
    cause.oldest = std::max(cause.oldest, trouble.age);
    cause.agesVary = cause.agesVary || trouble.age != cause.first->age;
  }
  std::string text;
  for (const auto& [first, devices, oldest, agesVary] : causes) {
    text += fmt::format("  {}: {}{}{}\n", folded(devices), first->label, ageText(oldest, agesVary),
                        first->reason.empty() ? "" : ": " + printable(first->reason));
    if (floor::isForLeak(floor::holdToldOf(first->reason)))
      text += "    first: have the leak found and mended\n";
    const auto next = commandAfter(options, *first, devices);
    if (!next.empty()) text += "    next: " + printable(next, 100'000) + "\n";
  }
  return text;
}

json::array troubleJson(const Options& options, const std::vector<Trouble>& troubles) {
  json::array array;
  for (const auto& trouble : troubles) {
    array.emplace_back(troubleObject(options, trouble, "device", "outcome"));
  }
  return array;
}

}  // namespace rackform::cli
