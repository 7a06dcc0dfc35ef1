#include "providers/sim/bmc/tasks.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace rackform::sim {
namespace {

constexpr int kProgressStep = 20;

std::string taskUri(const Flash& flash) {
  return uriOf("TaskService/Tasks/" + flash.taskId);
}

std::vector<const Flash*> visibleTasks(const Machine& machine) {
  std::vector<const Flash*> tasks;
  for (const auto& flash : machine.state().flashes) {
    if (!flash.taskLostAt || machine.now() < *flash.taskLostAt) tasks.push_back(&flash);
  }
  if (machine.foreignFlash()) tasks.push_back(&*machine.foreignFlash());
  return tasks;
}

const Flash& taskOf(const Call& call) {
  const auto tasks = visibleTasks(call.machine);
  const auto task = std::ranges::find(tasks, call.ids[0], &Flash::taskId);
  requireFound(call, task != tasks.end());
  return **task;
}

int percentComplete(const Flash& flash, Time now) {
  if (flash.ended) return 100;
  if (flash.end == Time::max()) return kProgressStep;
  const auto steps = (now - flash.start) * (100 / kProgressStep) / (flash.end - flash.start);
  return static_cast<int>(steps) * kProgressStep;
}

bool endsCompleted(const Flash& flash) {
  return flash.outcome == FlashOutcome::Staged || flash.outcome == FlashOutcome::Critical;
}

void addOutcomeMessages(json::array& messages, const Flash& flash) {
  const auto fail = [&](const std::string& name, const std::string& image, const std::string& id) {
    messages.emplace_back(message("Update.1.0." + name,
                                  fmt::format("{}: '{}' on {}.", name, image, id), {image, id}));
  };
  if (flash.outcome == FlashOutcome::Unverified)
    fail("VerificationFailed", "UpdateFile", "Targets");
  for (const auto& [id, image] : flash.writes) {
    if (flash.outcome == FlashOutcome::Staged) {
      messages.emplace_back(message("Update.1.0.UpdateSuccessful",
                                    fmt::format("{} has taken '{}'.", id, image), {id, image},
                                    "OK"));
      messages.emplace_back(message("Update.1.0.AwaitToActivate",
                                    fmt::format("'{}' waits for activation on {}.", image, id),
                                    {image, id}, "OK"));
    } else {
      fail(flash.outcome == FlashOutcome::TransferFailed ? "TransferFailed" : "ApplyFailed", image,
           id);
    }
  }
  messages.emplace_back(
      endsCompleted(flash)
          ? message("TaskEvent.1.0.3.TaskCompletedOK", "The task has ended.", {flash.taskId}, "OK")
          : message("TaskEvent.1.0.3.TaskAborted", "The task has failed.", {flash.taskId}));
}

json::array taskMessages(const Flash& flash, int percent) {
  json::array messages;
  const auto add = [&](const std::string& id, const std::string& text,
                       const std::vector<std::string>& arguments) {
    messages.emplace_back(message(id, text, arguments, "OK"));
  };
  add("TaskEvent.1.0.3.TaskStarted", "The task has begun.", {flash.taskId});
  for (const auto& [id, why] : flash.skipped) {
    add("NvidiaUpdate.1.0.ComponentUpdateSkipped", fmt::format("{} is skipped: {}.", id, why),
        {id, why});
  }
  for (const auto& [id, image] : flash.writes) {
    add("Update.1.0.TargetDetermined", fmt::format("{} is to get '{}'.", id, image), {id, image});
    add("Update.1.0.TransferringToComponent", fmt::format("Sending '{}' to {}.", image, id),
        {image, id});
  }
  for (int step = kProgressStep; step <= percent && step < 100; step += kProgressStep) {
    if (flash.ended && !endsCompleted(flash)) break;
    add("TaskEvent.1.0.3.TaskProgressChanged", fmt::format("{}% is done.", step),
        {flash.taskId, std::to_string(step)});
  }
  if (flash.ended) addOutcomeMessages(messages, flash);
  return messages;
}

Reply getTaskService(const Call& call) {
  return resource(call, "TaskService.v1_1_4",
                  {{"ServiceEnabled", true},
                   {"CompletedTaskOverWritePolicy", "Oldest"},
                   {"DateTime", redfishTime(call.machine.now())},
                   {"LifeCycleEventOnTaskStateChange", true},
                   {"Status", healthStatus()},
                   {"Tasks", linkTo("TaskService/Tasks")}});
}

Reply listTasks(const Call& call) {
  if (call.machine.has(Trap::TasksUnreadable)) {
    throw refusal(500, "InternalError", "The tasks could not be listed.");
  }
  std::vector<std::string> ids;
  for (const Flash* flash : visibleTasks(call.machine)) ids.push_back(flash->taskId);
  return collection(call, "Task", ids);
}

Reply getTask(const Call& call) {
  const Flash& flash = taskOf(call);
  const int percent = percentComplete(flash, call.machine.now());
  Reply task = resource(call, "Task.v1_4_3",
                        {{"Name", "Task " + flash.taskId},
                         {"TaskState", "Running"},
                         {"TaskStatus", "OK"},
                         {"StartTime", redfishTime(flash.start)},
                         {"PercentComplete", percent},
                         {"Messages", taskMessages(flash, percent)},
                         {"HidePayload", false},
                         {"Payload",
                          {{"TargetUri", flash.pushUri},
                           {"HttpOperation", "POST"},
                           {"HttpHeaders", json::array()},
                           {"JsonBody", "null"}}}});
  if (!flash.monitorAnswered) task.body["TaskMonitor"] = taskUri(flash) + "/Monitor";
  if (flash.ended) {
    task.body["EndTime"] = redfishTime(flash.end);
    task.body["TaskState"] = endsCompleted(flash) ? "Completed" : "Exception";
    task.body["TaskStatus"] = flash.outcome == FlashOutcome::Staged ? "OK" : "Critical";
  }
  return task;
}

/// An ended task's monitor answers 204 once, even for a failure, and then 404.
Reply getTaskMonitor(const Call& call) {
  const Flash& flash = taskOf(call);
  if (!flash.ended) return taskAccepted(flash);
  requireFound(call, !flash.monitorAnswered);
  std::ranges::find(call.machine.edit().flashes, flash.taskId, &Flash::taskId)->monitorAnswered =
      true;
  return {.status = 204};
}

}  // namespace

Reply taskAccepted(const Flash& flash) {
  return {.status = 202,
          .body = {{"@odata.id", taskUri(flash)},
                   {"@odata.type", "#Task.v1_4_3.Task"},
                   {"Id", flash.taskId},
                   {"TaskState", "Running"},
                   {"TaskStatus", "OK"}},
          .headers = {{"Location", taskUri(flash) + "/Monitor"}, {"Retry-After", "30"}}};
}

Routes taskRoutes() {
  return {{"GET", "TaskService", getTaskService},
          {"GET", "TaskService/Tasks", listTasks},
          {"GET", "TaskService/Tasks/*", getTask},
          {"GET", "TaskService/Tasks/*/Monitor", getTaskMonitor}};
}

}  // namespace rackform::sim
