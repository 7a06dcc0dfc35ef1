#pragma once

#include <string>
#include <vector>

#include "engine/domain/fabric/design.hpp"

namespace rackform::fabric {

struct SwitchModel {
  std::string name;
  Medium medium = Medium::InfiniBand;
  int cages = 0;
  int cageGbps = 0;           // What one cage carries, over all the ports that it is split into.
  std::vector<int> portGbps;  // The speeds that a port can have; the first is the usual one.
  int twoTierRacks = 0;       // Beyond so many racks its maker uses three tiers. 0 for no rule.

  int portsPerCage(int gbps) const { return cageGbps / gbps; }
  int ports(int gbps) const { return cages * portsPerCage(gbps); }
};

}  // namespace rackform::fabric
