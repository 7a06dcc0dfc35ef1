#pragma once

// What hosts and their jobs feel of the scale-out fabric.

#include <span>
#include <string>
#include <vector>

#include "providers/sim/fabric/laid_plant.hpp"
#include "providers/sim/tools/tray.hpp"

namespace rackform::sim {

/// A host's RDMA devices, one for each of its cables in the design, and how their links are now.
std::vector<RdmaPort> rdmaPortsOf(const LaidPlant& plant, const std::string& host,
                                  const Network& network);

/// Sets the reach of the ports of trays that are to talk with each other, rail by rail.
void route(const LaidPlant& plant, std::span<Tray> trays);

}  // namespace rackform::sim
