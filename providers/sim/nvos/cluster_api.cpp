#include "providers/sim/nvos/cluster_api.hpp"

#include <fmt/chrono.h>
#include <fmt/format.h>

#include <algorithm>

#include "engine/base/text.hpp"
#include "providers/sim/nvos/nvlink_domain.hpp"

namespace rackform::sim {
namespace {

constexpr std::string_view kControllerApp = "cluster/apps/nmx-controller";
constexpr std::string_view kFmConfig = "sdn/config/apps/nmx-controller/type/fm_config";
constexpr std::string_view kPartitions = "sdn/partition";
constexpr int kMulticastGroupsOfRack = 1024;

ControlPlane planeNow(const SwitchSystem& system) {
  return controlPlaneOf(system, system.machine().now());
}

json::object describeController(ControlPlane plane) {
  const bool unconfigured = plane == ControlPlane::Unconfigured;
  const char* info = plane == ControlPlane::Stopped ? "CONTROL_PLANE_STATE_STOPPED" : "STARTING";
  if (unconfigured) info = "CONTROL_PLANE_STATE_UNCONFIGURED";
  if (plane == ControlPlane::Configured) info = "CONTROL_PLANE_STATE_CONFIGURED";
  return {{"status", plane == ControlPlane::Configured ? "ok" : "not ok"},
          {"reason", unconfigured ? "GFM: UNCONFIGURED" : ""},
          {"addition-info", info}};
}

json::object describePartition(const SwitchSystem& system, const std::string& id) {
  const ClusterState& cluster = system.state().cluster;
  const SdnPartition& partition = cluster.partitions.at(id);
  const auto& gpus = system.domain()->gpus();
  json::object locations;
  for (const auto& [guid, gpu] : gpus) {
    if (partitionOf(cluster, guid) == id) locations[gpu.location] = json::object{{"uuid", guid}};
  }
  for (const auto& guid : partition.gpus) {
    if (id == kDefaultPartition || gpus.contains(guid)) continue;
    locations["0.0.0.0"] = json::object{{"uuid", guid}};  // Its tray has gone.
  }
  return {{"name", partition.name},
          {"health", "healthy"},
          {"num-gpus", std::to_string(locations.size())},
          {"mcast-limit", partition.multicastLimit},
          {"resiliency-mode", partition.resiliency},
          {"partition-type", "gpuuid_based"},
          {"locations", locations}};
}

std::optional<json::value> showPartitions(const SwitchSystem& system, const std::string& path) {
  json::object listing;
  if (planeNow(system) != ControlPlane::Configured) return listing;
  for (const auto& [id, partition] : system.state().cluster.partitions) {
    if (path == fmt::format("{}/{}", kPartitions, id)) return describePartition(system, id);
    if (path != kPartitions) continue;
    json::object brief = describePartition(system, id);
    brief.erase("locations");
    listing[id] = std::move(brief);
  }
  if (path != kPartitions) return std::nullopt;
  return listing;
}

void noteCutOff(SwitchSystem& system, const std::string& guid) {
  const Machine& tray = *system.domain()->gpus().at(guid).tray;
  if (!tray.has(Trap::GpuBusy) && tray.load().level == 0) return;
  system.machine().violation("a GPU in use on " + tray.description().name + " lost its partition");
}

std::string createPartition(SwitchSystem& system, const std::string& id, JsonView parameters) {
  const SdnPartition made{parameters["name"].text(), parameters["resiliency-mode"].text(),
                          static_cast<int>(parameters["mcast-limit"].integer().value_or(-1))};
  const std::string failed = "failed to create partition " + id + ": ";
  if (id.empty() || id.size() > 5 || id.find_first_not_of("0123456789") != std::string::npos ||
      std::stoi(id) == 0 || std::stoi(id) >= std::stoi(kDefaultPartition) ||
      made.multicastLimit < 0 || made.multicastLimit % 4 != 0 ||
      (made.resiliency != "adaptive_bandwidth" && made.resiliency != "full_bandwidth" &&
       made.resiliency != "user_action")) {
    return failed + "NMX_ST_BADPARAM";
  }
  int groups = made.multicastLimit;
  for (const auto& [otherId, other] : system.state().cluster.partitions) {
    if (otherId == id || other.name == made.name) return failed + "NMX_ST_RESOURCE_IN_USE";
    groups += other.multicastLimit;
  }
  if (groups > kMulticastGroupsOfRack) return failed + "NMX_ST_RESOURCE_EXHAUSTED";
  system.edit().cluster.partitions[id] = made;
  return {};
}

std::string moveGpu(SwitchSystem& system, const std::string& id, const std::string& guid,
                    bool adds) {
  const auto failed =
      fmt::format("failed to {} partition {} uuid {}: ", adds ? "update" : "restore", id, guid);
  if (!system.domain()->gpus().contains(guid)) return failed + "NMX_ST_RESOURCE_BAD";
  if (partitionOf(system.state().cluster, guid) != (adds ? "" : id)) {
    return failed + (adds ? "NMX_ST_RESOURCE_IN_USE" : "NMX_ST_RESOURCE_NOT_IN_USE");
  }
  if (!adds) noteCutOff(system, guid);
  auto& listed = system.edit().cluster.partitions.at(id).gpus;
  if (std::erase(listed, guid) == 0) listed.push_back(guid);
  return {};
}

std::optional<std::string> actOnPartition(SwitchSystem& system, const std::string& path,
                                          const std::string& action, JsonView parameters) {
  const auto parts = split(path, '/');
  const bool whole = parts.size() == 3 && (action == "@create" || action == "@delete");
  if (!whole &&
      (parts.size() != 5 || parts[3] != "uuid" || (action != "@update" && action != "@restore"))) {
    return std::nullopt;
  }
  const std::string& id = parts[2];
  if (planeNow(system) != ControlPlane::Configured) return "NMX_ST_NOT_CONFIGURED";
  if (action == "@create") return createPartition(system, id, parameters);
  if (!system.state().cluster.partitions.contains(id)) return "NMX_ST_PARTITION_ID_NOT_IN_USE";
  if (!whole) return moveGpu(system, id, parts[4], action == "@update");
  for (const auto& [guid, gpu] : system.domain()->gpus()) {
    if (partitionOf(system.state().cluster, guid) == id) noteCutOff(system, guid);
  }
  system.edit().cluster.partitions.erase(id);
  return "";
}

std::optional<std::string> actOnFmConfig(SwitchSystem& system, const std::string& path,
                                         const std::string& action, JsonView parameters) {
  constexpr std::string_view kLocal = "file://";
  const ControlPlane plane = planeNow(system);
  if (plane == ControlPlane::Stopped || plane == ControlPlane::Starting) {
    return "gRPC connection is down";
  }
  ClusterState& cluster = system.edit().cluster;
  if (path == kFmConfig && action == "@generate") {
    const std::time_t time = std::chrono::system_clock::to_time_t(system.machine().now());
    cluster.files[fmt::format("nmx-controller_fm_config_{:%Y%m%d_%H%M%S}", fmt::gmtime(time))] =
        cluster.fmConfig;
    return "";
  }
  if (path == kFmConfig && action == "@fetch") {
    const std::string url = parameters["remote-url"].text();
    const auto& texts = system.state().texts;
    const auto file = url.starts_with(kLocal) ? texts.find(url.substr(kLocal.size())) : texts.end();
    if (file == texts.end()) return "Failed to fetch the file";
    cluster.files[url.substr(url.rfind('/') + 1)] = file->second;
    return "";
  }
  const std::string name = path.substr(path.rfind('/') + 1);
  if (path != fmt::format("{}/files/{}", kFmConfig, name) || action != "@install") {
    return std::nullopt;
  }
  if (!cluster.files.contains(name)) return "File not found";
  cluster.fmConfig = cluster.files.at(name);
  return "";
}

}  // namespace

std::optional<json::value> showCluster(const SwitchSystem& system, const std::string& path) {
  if (system.domain() == nullptr) return std::nullopt;
  const ControlPlane plane = planeNow(system);
  const bool enabled = plane != ControlPlane::Disabled;
  if (path == "cluster") {
    return json::object{{"state", enabled ? "enabled" : "disabled"},
                        {"nmxc-conn", plane >= ControlPlane::Unconfigured ? "up" : "down"}};
  }
  if (path.starts_with(kPartitions)) return showPartitions(system, path);
  if (path == kControllerApp && enabled) return describeController(plane);
  json::object listing;
  if (path == "cluster/apps") {
    if (enabled) listing["nmx-controller"] = describeController(plane);
    return listing;
  }
  if (path != std::string(kFmConfig) + "/files") return std::nullopt;
  for (const auto& [name, content] : system.state().cluster.files) {
    listing[name] = json::object{{"path", std::string(kFmConfigFolder) + name}};
  }
  return listing;
}

std::optional<std::string> actOnCluster(SwitchSystem& system, const std::string& path,
                                        const std::string& action, JsonView parameters) {
  if (system.domain() == nullptr || (path != kControllerApp && !path.starts_with("sdn/"))) {
    return std::nullopt;
  }
  if (planeNow(system) == ControlPlane::Disabled) return "cluster is not enabled";
  if (path.starts_with(kPartitions)) return actOnPartition(system, path, action, parameters);
  if (path.starts_with(kFmConfig)) return actOnFmConfig(system, path, action, parameters);
  if (path != kControllerApp || (action != "@start" && action != "@stop")) return std::nullopt;
  ClusterState& cluster = system.edit().cluster;
  if (action == "@start" && cluster.stopped) cluster.start(system.machine().now());
  cluster.stopped = action == "@stop";
  return "";
}

}  // namespace rackform::sim
