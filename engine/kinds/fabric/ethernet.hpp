#pragma once

// The parts of a Fabric's `ethernet` section.

#include <map>
#include <string>
#include <utility>

#include "engine/contract/fabric_ethernet.hpp"
#include "engine/kinds/fabric/fabric_lowering.hpp"

namespace rackform::kinds {

/// By a host's name, and its name for the port.
using Memberships = std::map<std::pair<std::string, std::string>, EthernetIntent::Membership>;

/// Fills in the VRFs, the VLANs and the fabric's `partitionOf`.
Memberships lowerEthernetNetworks(FabricLowering& from, EthernetIntent& intent);

/// Adds the switches that have an address: as devices, and with their ports and teams.
void lowerEthernetSwitches(FabricLowering& from, const Memberships& memberships,
                           EthernetIntent& intent);

}  // namespace rackform::kinds
