#pragma once

#include <optional>
#include <string>
#include <vector>

#include "providers/redfish/bmc.hpp"

namespace rackform::redfish {

struct Task {
  std::string uri;
  std::string startTime;  // IDs are reused after a restart, so this is part of a task's identity.
  bool running = false;
  bool mayBeUpdate = false;
  std::string failure;          // Empty unless it has ended badly.
  bool flashedNothing = false;  // It is green, yet it skipped every component.
  std::optional<std::int64_t> percent;

  std::string identity() const { return uri + " " + startTime; }
};

Task taskFrom(JsonView body);

/// The task that an accepted upload names; its URI is empty if it names none. Never a monitor,
/// which answers 204 even for a failure.
Task taskStartedBy(const Reply& reply);

/// Unset if the BMC answers, but cannot list them. A server with no task service has none.
/// A supply that is being flashed without a task counts as one.
std::optional<std::vector<Task>> readTasks(Bmc& bmc);

/// Null if there is none.
const Task* runningUpdate(const std::vector<Task>& tasks);

}  // namespace rackform::redfish
