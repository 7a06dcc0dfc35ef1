#include "providers/redfish/tasks.hpp"

#include <algorithm>
#include <array>

#include "engine/base/text.hpp"
#include "engine/contract/provider.hpp"
#include "providers/redfish/read_flash.hpp"

namespace rackform::redfish {
namespace {

bool speaksOfFirmware(std::string_view text) {
  const auto lower = lowercase(text);
  return std::ranges::any_of(
      std::array{"update", "upload", "firmware", "flash"},
      [&](const char* word) { return lower.find(word) != std::string::npos; });
}

/// A task that does not say what it is might be an update.
bool mayBeUpdate(JsonView task) {
  const auto target = task["Payload"]["TargetUri"].view();
  const auto name = task["Name"].view();
  if (speaksOfFirmware(target) || speaksOfFirmware(name)) return true;
  for (const JsonView message : task["Messages"].items()) {
    if (speaksOfFirmware(message["MessageId"].view())) return true;
  }
  return target.empty() && (name.empty() || name.starts_with("Task"));
}

void addSupplyFlashes(Bmc& bmc, std::vector<Task>& tasks) {
  const auto uri = powerUnitsUri(bmc);
  if (uri.empty()) return;
  for (const JsonView unit :
       bmc.members(uri, "updateProgress").value_or(std::vector<json::value>{})) {
    const auto percent = unit["updateProgress"].integer().value_or(0);
    if (percent > 0 && percent < 100)
      tasks.push_back({.uri = linkIn(unit), .running = true, .mayBeUpdate = true});
  }
}

}  // namespace

Task taskFrom(JsonView body) {
  constexpr std::array kEnded{"Completed", "Exception", "Killed", "Cancelled"};
  const auto state = body["TaskState"].view();
  Task task{.uri = linkIn(body),
            .startTime = deviceText(body["StartTime"]),
            .running = !state.empty() && std::ranges::find(kEnded, state) == kEnded.end(),
            .mayBeUpdate = mayBeUpdate(body),
            .percent = body["PercentComplete"].integer()};
  if (task.running) return task;

  std::vector<std::string> complaints;
  bool skipped = false;
  bool flashed = false;
  for (const JsonView message : body["Messages"].items()) {
    const auto id = message["MessageId"].view();
    skipped = skipped || id.ends_with(".ComponentUpdateSkipped");
    flashed = flashed || id.ends_with("Successful") || id.ends_with(".AwaitToActivate");
    if (id.ends_with("Failed") || message["Severity"].view() == "Critical" ||
        message["MessageSeverity"].view() == "Critical") {
      complaints.push_back(
          deviceText(message[message["Message"].exists() ? "Message" : "MessageId"]));
    }
  }
  task.flashedNothing = skipped && !flashed;
  const auto status = deviceText(body["TaskStatus"]);
  if (state != "Completed" || status == "Critical" || !complaints.empty()) {
    task.failure = "the task ended as " + deviceText(body["TaskState"]) + " (" + status + ")";
    if (!complaints.empty()) task.failure += ": " + complaints.front();
  }
  return task;
}

Task taskStartedBy(const Reply& reply) {
  const JsonView body = reply.body;
  if (body["TaskState"].exists() && !linkIn(body).empty()) return taskFrom(body);
  // AMI answers with messages, and one of them has the task as its argument.
  std::vector<std::string> candidates{reply.response.header("location"), linkIn(body)};
  for (const JsonView message : body["Messages"].items()) {
    std::ranges::move(message["MessageArgs"].texts(), std::back_inserter(candidates));
  }
  for (auto& uri : candidates) {
    if (uri.ends_with("/Monitor")) uri.resize(uri.rfind('/'));
    if (lowercase(uri).find("/tasks/") != std::string::npos) return {.uri = uri};
  }
  return {};
}

std::optional<std::vector<Task>> readTasks(Bmc& bmc) {
  std::vector<Task> tasks;
  try {
    const auto members = bmc.membersBelow(bmc.rootLink("Tasks"), {"Tasks"}, "TaskState");
    // A tray always has tasks, whatever its root says just now.
    if (!members && (!bmc.rootLink("Tasks").empty() || bmc.layout() != nullptr))
      return std::nullopt;
    for (const auto& member : members.value_or(std::vector<json::value>{})) {
      tasks.push_back(taskFrom(member));
    }
    addSupplyFlashes(bmc, tasks);
  } catch (const ServerFault&) {
    return std::nullopt;
  }
  return tasks;
}

const Task* runningUpdate(const std::vector<Task>& tasks) {
  const auto found = std::ranges::find_if(
      tasks, [](const Task& task) { return task.running && task.mayBeUpdate; });
  return found == tasks.end() ? nullptr : &*found;
}

}  // namespace rackform::redfish
