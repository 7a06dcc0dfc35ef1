#pragma once

// NVUE's actions: a POST starts a job, which lives in memory until the switch restarts.

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "providers/clients/nvue_client.hpp"

namespace rackform::nvue {

struct ActionJob {
  enum class State : std::uint8_t { Running, Succeeded, Failed };

  std::string id;
  State state = State::Running;
  std::string words;  // What NVUE says of it: its issues if it has any, or else its status.
  std::int64_t percent = 0;
};

/// `action` is such as "@install". Returns the job's ID, or nothing if the answer names none.
std::string startAction(Client& api, const std::string& path, const std::string& action,
                        const json::object& parameters);

/// Empty if the switch does not know the job.
std::optional<ActionJob> readJob(Client& api, const std::string& id);

/// Empty if this release does not list its jobs.
std::optional<std::vector<ActionJob>> listJobs(Client& api);

ActionJob jobFrom(const std::string& id, JsonView job);

}  // namespace rackform::nvue
