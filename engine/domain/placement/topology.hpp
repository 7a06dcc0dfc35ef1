#pragma once

// Where each compute tray is in the NVLink and scale-out networks.

#include <string>
#include <vector>

namespace rackform::placement {

struct Tray {
  std::string name;
  std::string rack;
  int gpus = 0;
  std::string gpuModel;
  bool active = true;
  std::string nvlinkPartition;  // Empty for the rest of its rack.
  int leafGroup = 0;            // From 1, like the pod; 0 if it is on no scale-out fabric.
  int pod = 0;
  std::string partition;  // Of the scale-out fabric. Empty for the hosts that are in none.
  bool cutOff = false;    // It is in no partition, on a fabric where such hosts reach nobody.

  /// Its NVLink domain: "r001", or "r001.blue" for a partition of that rack.
  std::string domain() const {
    return nvlinkPartition.empty() ? rack : rack + "." + nvlinkPartition;
  }
};

struct Topology {
  std::string fabric;  // The scale-out Fabric's name. Empty if there is none.
  int tiers = 0;
  /// Of any lifecycle, with neighbours side by side: by pod, leaf group and NVLink domain. This is
  /// the order of every job's ranks.
  std::vector<Tray> trays;

  /// Whether there is a scale-out fabric, and this tray cannot use it.
  bool isOffFabric(const Tray& tray) const {
    return !fabric.empty() && (tray.leafGroup == 0 || tray.cutOff);
  }
};

/// Puts trays, given in the order of their names, in that of Topology::trays.
void sortByLocality(std::vector<Tray>& trays);

}  // namespace rackform::placement
