#include "providers/sim/nvos/nvlink_domain.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "engine/base/names.hpp"
#include "engine/base/text.hpp"
#include "providers/sim/tools/tray.hpp"

namespace rackform::sim {
namespace {

constexpr std::chrono::seconds kControllerStartTime{40};
/// From the start of its boot, for how long a tray's GPUs look for a controller.
constexpr std::chrono::seconds kGpusAskFor{420};

std::string guidText(const Machine& tray, int gpu) {
  return std::to_string(fabricGuid(tray.serial("GPUs"), gpu));
}

}  // namespace

void ClusterState::start(Time time) {
  constexpr std::string_view kKey = "MNNVL_TOPOLOGY=";
  std::string read;
  for (const auto& line : split(fmConfig, '\n')) {
    if (line.starts_with(kKey)) read = line.substr(kKey.size());
  }
  if (read != topology) topologySince = time;
  topology = read;
  startedAt = time;
  stopped = false;
}

ControlPlane controlPlaneOf(const SwitchSystem& system, Time now) {
  const ClusterState& cluster = system.state().cluster;
  if (!cluster.enabledAt || now < *cluster.enabledAt) return ControlPlane::Disabled;
  const auto boot = system.machine().bootAt(now);
  if (cluster.stopped || !boot) return ControlPlane::Stopped;
  if (now < std::max(cluster.startedAt, *boot + kBootTime) + kControllerStartTime) {
    return ControlPlane::Starting;
  }
  return globMatches("gb?00_nvl*_topology", cluster.topology) &&
                 !system.machine().has(Trap::NmxUnconfigured)
             ? ControlPlane::Configured
             : ControlPlane::Unconfigured;
}

std::string partitionOf(const ClusterState& cluster, const std::string& gpu) {
  for (const auto& [id, partition] : cluster.partitions) {
    if ((std::ranges::count(partition.gpus, gpu) > 0) != (id == kDefaultPartition)) return id;
  }
  return {};
}

void NvlinkDomain::addTray(const Machine& tray) {
  const DeviceDescription& device = tray.description();
  for (int gpu = 0; gpu < kTrayGpus; ++gpu) {
    gpus_[guidText(tray, gpu)] = {
        &tray,
        fmt::format("1.{}.1.{}", device.slot != 0 ? device.slot : device.trayIndex + 1, gpu + 1)};
  }
}

std::size_t NvlinkDomain::controllers() const {
  return static_cast<std::size_t>(std::ranges::count_if(switches_, [](const SwitchSystem* one) {
    return one->state().cluster.enabledAt.has_value();
  }));
}

std::vector<int> NvlinkDomain::cliquesOf(const Machine& tray, Time now) const {
  std::vector<int> cliques(kTrayGpus);
  const auto leader = std::ranges::find_if(switches_, [&](const SwitchSystem* one) {
    return controlPlaneOf(*one, now) == ControlPlane::Configured;
  });
  const auto boot = tray.bootAt(now);
  if (leader == switches_.end() || !boot) return cliques;
  const ClusterState& cluster = (*leader)->state().cluster;
  const Time since =
      std::max(cluster.topologySince, (*leader)->machine().bootAt(now).value_or(now) + kBootTime);
  if (since + kControllerStartTime > *boot + kGpusAskFor) return cliques;
  for (int gpu = 0; gpu < kTrayGpus; ++gpu) {
    const std::string id = partitionOf(cluster, guidText(tray, gpu));
    cliques[std::size_t(gpu)] = id.empty() ? 0 : std::stoi(id);
  }
  return cliques;
}

}  // namespace rackform::sim
