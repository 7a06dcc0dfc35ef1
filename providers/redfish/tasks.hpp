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

/// Unset if the BMC answers, but cannot list them. A server with no task service has none.
std::optional<std::vector<Task>> readTasks(Bmc& bmc);

/// Null if there is none.
const Task* runningUpdate(const std::vector<Task>& tasks);

}  // namespace rackform::redfish
