#include "engine/contract/fabric_nvlink.hpp"

#include "engine/contract/fabric.hpp"

namespace rackform {

const NvlinkIntent::Domain* nvlinkDomainOf(const Site& site, const std::string& rack) {
  const Fabric* fabric = nvlinkFabricOf(site);
  if (fabric == nullptr || !fabric->nvlink) return nullptr;
  const auto found = fabric->nvlink->racks.find(rack);
  return found == fabric->nvlink->racks.end() ? nullptr : &found->second;
}

std::string nvlinkPartitionOf(const Site& site, const std::string& tray) {
  const Fabric* fabric = nvlinkFabricOf(site);
  return fabric == nullptr ? "" : valueOf(fabric->partitionOf, tray);
}

}  // namespace rackform
