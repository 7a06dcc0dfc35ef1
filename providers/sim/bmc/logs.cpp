// Log services. Nothing is kept for them: their entries are made from the device's present state.

#include <fmt/format.h>

#include <algorithm>

#include "providers/sim/bmc/call.hpp"

namespace rackform::sim {
namespace {

constexpr int kJournalLines = 60;  // Enough for three pages.
constexpr int kPostCodes = 4;

struct LogLine {
  Time time;
  std::string text;
  const char* severity = "OK";
};

std::vector<std::string> logNames(const Call& call) {
  const Profile& profile = call.machine.profile();
  const std::string& owner = call.ids[0];
  if (call.path.starts_with("Managers/")) {
    requireFound(call, owner == profile.manager || (profile.computeTray && owner == "HGX_BMC_0"));
    return {"EventLog", "Journal"};
  }
  if (profile.computeTray && owner == "HGX_Baseboard_0")
    return {"EventLog", "FaultLog", "Dump", "FDR"};
  requireFound(call, owner == profile.system);
  std::vector<std::string> names{"EventLog", "SEL", "FaultLog", "Dump"};
  if (profile.hasBios) names.emplace_back("PostCodes");
  return names;
}

std::vector<LogLine> eventLines(const Machine& machine) {
  const DeviceState& state = machine.state();
  std::vector<LogLine> lines{{state.bmcStart, "The simulated controller has started."}};
  if (state.host.boots > 0) {
    lines.push_back({state.host.bootStart, fmt::format("Boot {} has begun.", state.host.boots)});
  }
  for (const auto& flash : state.flashes) {
    if (!flash.ended) continue;
    const bool staged = flash.outcome == FlashOutcome::Staged;
    lines.push_back({flash.end,
                     fmt::format("Update {} has {}.", flash.taskId, staged ? "ended" : "failed"),
                     staged ? "OK" : "Critical"});
  }
  if (machine.leaking()) {
    const std::string& detector = machine.profile().leakDetectors.back();
    lines.push_back({machine.now(), "Leak detector " + detector + " is wet.", "Critical"});
  }
  if (machine.has(Trap::SupplyFailed)) {
    lines.push_back({machine.now(), "A power supply has failed.", "Critical"});
  }
  std::ranges::stable_sort(lines, {}, &LogLine::time);
  return lines;
}

std::vector<LogLine> logLines(const Call& call) {
  const std::string& log = call.ids[1];
  requireFound(call, std::ranges::count(logNames(call), log) == 1);
  if (log == "EventLog" || log == "SEL") return eventLines(call.machine);
  const DeviceState& state = call.machine.state();
  std::vector<LogLine> lines;
  if (log == "Journal") {
    lines.reserve(kJournalLines);
    for (int unit = 1; unit <= kJournalLines; ++unit) {
      lines.push_back({state.bmcStart, fmt::format("systemd: Started simulated unit {}.", unit)});
    }
  } else if (log == "PostCodes" && state.host.boots > 0) {
    const int reached = call.machine.has(Trap::NeverBoots) ? kPostCodes / 2 : kPostCodes;
    for (int code = 1; code <= reached; ++code) {
      lines.push_back({state.host.bootStart,
                       fmt::format("Boot Count: {}; POST Code: {:#04x}", state.host.boots, code)});
    }
  }
  return lines;
}

json::object logEntry(const std::string& entries, const LogLine& line, std::size_t index) {
  const std::string id = std::to_string(index + 1);
  return {{"@odata.id", uriOf(entries + '/' + id)},
          {"@odata.type", "#LogEntry.v1_15_0.LogEntry"},
          {"Id", id},
          {"Name", "Log Entry"},
          {"Created", redfishTime(line.time)},
          {"EntryType", entries.ends_with("/SEL/Entries") ? "SEL" : "Event"},
          {"Message", line.text},
          {"Severity", line.severity}};
}

Reply listLogs(const Call& call) {
  return collection(call, "LogService", logNames(call));
}

Reply getLog(const Call& call) {
  requireFound(call, std::ranges::count(logNames(call), call.ids[1]) == 1);
  return resource(
      call, "LogService.v1_2_0",
      {{"Entries", linkTo(call.path + "/Entries")}, {"OverWritePolicy", "WrapsWhenFull"}});
}

/// Unlike other collections, this one holds its members in full.
Reply listLogEntries(const Call& call) {
  json::array entries;
  for (const auto& line : logLines(call)) {
    entries.emplace_back(logEntry(call.path, line, entries.size()));
  }
  Reply list = collection(call, "LogEntry", {});
  list.body["Members@odata.count"] = entries.size();
  list.body["Members"] = std::move(entries);
  return list;
}

Reply getLogEntry(const Call& call) {
  const auto lines = logLines(call);
  std::size_t index = 0;
  while (index < lines.size() && std::to_string(index + 1) != call.ids[2]) ++index;
  requireFound(call, index < lines.size());
  return {.body = logEntry(call.path.substr(0, call.path.rfind('/')), lines[index], index)};
}

}  // namespace

Routes logRoutes() {
  return {{"GET", "Systems/*/LogServices", listLogs},
          {"GET", "Systems/*/LogServices/*", getLog},
          {"GET", "Systems/*/LogServices/*/Entries", listLogEntries},
          {"GET", "Systems/*/LogServices/*/Entries/*", getLogEntry},
          {"GET", "Managers/*/LogServices", listLogs},
          {"GET", "Managers/*/LogServices/*", getLog},
          {"GET", "Managers/*/LogServices/*/Entries", listLogEntries},
          {"GET", "Managers/*/LogServices/*/Entries/*", getLogEntry}};
}

}  // namespace rackform::sim
