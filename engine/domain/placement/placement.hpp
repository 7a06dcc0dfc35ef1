#pragma once

// Chooses a job's trays, and the order of its ranks.

#include <set>
#include <string>
#include <vector>

#include "engine/domain/placement/sizes.hpp"
#include "engine/domain/placement/topology.hpp"

namespace rackform::placement {

struct Placement {
  /// The nth has the ranks from n * ranksPerTray on, one for each GPU. They point into the
  /// topology.
  std::vector<const Tray*> trays;
  int ranksPerTray = 0;

  // How many it crosses. The first two are 0 without a fabric.
  int leafGroups = 0;
  int pods = 0;
  int domains = 0;
  int racks = 0;
};

/// On the active trays of one scale-out partition, less `leftOut`. Every tensor and expert group
/// is inside one NVLink domain. It crosses the fewest leaf groups, and then the fewest pods; that
/// is exact unless an NVLink domain is cabled to several leaf groups.
/// The sizes must be completed. Throws an Error that says what is lacking.
Placement place(const Topology& topology, const Sizes& sizes, const std::set<std::string>& leftOut);

}  // namespace rackform::placement
