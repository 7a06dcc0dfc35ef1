#pragma once

// One rack's NVLink. It keeps no state: all follows from its switches' and trays', and the time.

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "providers/sim/nvos/switch_system.hpp"

namespace rackform::sim {

enum class ControlPlane : std::uint8_t { Disabled, Stopped, Starting, Unconfigured, Configured };

ControlPlane controlPlaneOf(const SwitchSystem& system, Time now);

class NvlinkDomain {
 public:
  struct Gpu {
    const Machine* tray = nullptr;
    std::string location;
  };

  // They outlive every later call.
  void addTray(const Machine& tray);
  void addSwitch(const SwitchSystem& system) { switches_.push_back(&system); }

  /// By GUID, in decimal.
  const std::map<std::string, Gpu>& gpus() const { return gpus_; }
  std::size_t controllers() const;
  /// One for each GPU; 0 for one that has not joined.
  std::vector<int> cliquesOf(const Machine& tray, Time now) const;

 private:
  std::map<std::string, Gpu> gpus_;
  std::vector<const SwitchSystem*> switches_;
};

/// Its ID; empty if the GPU is in none.
std::string partitionOf(const ClusterState& cluster, const std::string& gpu);

}  // namespace rackform::sim
