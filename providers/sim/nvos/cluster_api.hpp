#pragma once

// NVUE's /cluster and /sdn, by paths without the root. Each gives nothing for a path that is not
// one of theirs.

#include <optional>
#include <string>

#include "engine/base/json.hpp"
#include "providers/sim/nvos/switch_system.hpp"

namespace rackform::sim {

inline constexpr std::string_view kFmConfigFolder =
    "/host/cluster_infra/app_config/nmx-controller/fm_config/";

std::optional<json::value> showCluster(const SwitchSystem& system, const std::string& path);

/// Returns why the action's job fails; empty if it succeeds.
std::optional<std::string> actOnCluster(SwitchSystem& system, const std::string& path,
                                        const std::string& action, JsonView parameters);

}  // namespace rackform::sim
