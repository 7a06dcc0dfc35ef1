#pragma once

// NVOS's cluster: the NMX controller, its configuration files and its partitions.

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "engine/contract/fabric_nvlink.hpp"
#include "providers/clients/nvue_client.hpp"

namespace rackform::nvos {

inline constexpr const char* kControllerPath = "/cluster/apps/nmx-controller";
inline constexpr const char* kFmConfigPath = "/sdn/config/apps/nmx-controller/type/fm_config";

struct Controller {
  enum class State : std::uint8_t { Disabled, Stopped, Starting, Unconfigured, Configured };

  State state = State::Disabled;
  std::string reason;  // In NVOS's words.

  /// "disabled", "unconfigured (GFM: UNCONFIGURED)".
  std::string text() const;
};

Controller controllerFrom(JsonView cluster, JsonView app);
Controller readController(nvue::Client& api);

/// Throws Unreachable if it cannot be made out, since a GPU that is missed would count as free.
nvlink::Partition partitionFrom(int id, JsonView partition);
std::optional<nvlink::Partition> readPartition(nvue::Client& api, int id);
NvlinkController::Domain readDomain(nvue::Client& api);
/// Returns the job's ID.
std::string requestAction(nvue::Client& api, const NvlinkController::Action& action);

/// Fabric Manager's stored configuration files: name -> path.
Values readFmConfigs(nvue::Client& api);
/// Empty if it sets none.
std::string topologyIn(std::string_view fmConfig);
/// Keeps every other line.
std::string withTopology(std::string_view fmConfig, const std::string& topology);

}  // namespace rackform::nvos
