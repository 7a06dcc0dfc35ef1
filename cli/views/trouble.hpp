#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cli/options.hpp"
#include "engine/base/json.hpp"
#include "engine/contract/store.hpp"

namespace rackform::cli {

/// A device that waits, has failed or is left alone.
struct Trouble {
  std::string device;
  std::string label;  // "blocked"
  std::string reason;
  Remedy remedy = Remedy::None;
  std::optional<Duration> age;
};

/// Takes the ages from `statuses`, for those that have the same reason there.
std::vector<Trouble> troublesFrom(const std::map<std::string, Verdict>& verdicts,
                                  const Statuses& statuses, Time now);

/// A status in the same terms, whether or not it is trouble.
Trouble standingOf(const std::string& device, const DeviceStatus& status, Time now);
json::object standingJson(const Options& options, const Trouble& standing);

/// The command to run next, ready to paste; empty if there is none.
std::string nextCommand(const Options& options, Remedy remedy,
                        const std::vector<std::string>& devices);

/// Each cause once, with its devices, its age and the next command.
std::string troubleText(const Options& options, const std::vector<Trouble>& troubles);
json::array troubleJson(const Options& options, const std::vector<Trouble>& troubles);

}  // namespace rackform::cli
