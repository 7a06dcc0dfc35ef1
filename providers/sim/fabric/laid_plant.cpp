#include "providers/sim/fabric/laid_plant.hpp"

#include "providers/sim/bmc/machine.hpp"
#include "providers/sim/seeded.hpp"

namespace rackform::sim {

void LaidPlant::plugIn(Machine& host) {
  const std::string& name = host.description().name;
  if (!wiring_.cablesOf(name).empty() && !isSwitch(name)) hosts_[name] = &host;
}

bool LaidPlant::isUp(const std::string& node) const {
  const auto found = hosts_.find(node);
  if (found == hosts_.end()) return !wiring_.isDead(node);
  Machine& host = *found->second;
  host.catchUp();
  host.save();
  return host.hostUp();
}

std::vector<PlantLink> LaidPlant::links() const {
  std::vector<PlantLink> up;
  for (const PlantLink& cable : wiring_.cables()) {
    if (cable.gbps > 0 && isUp(cable.lower.node)) up.push_back(cable);
  }
  return up;
}

std::vector<PlantLink> LaidPlant::linksOf(const std::string& node) const {
  std::vector<PlantLink> up;
  for (const std::size_t at : wiring_.cablesOf(node)) {
    const PlantLink& cable = wiring_.cables()[at];
    if (cable.gbps > 0 && isUp(cable.lower.node)) up.push_back(cable);
  }
  return up;
}

/// A tray's adapters are replaced with it.
std::uint64_t LaidPlant::guidOf(const PlantPort& port) const {
  if (isSwitch(port.node)) return seeded(port.node, "switch");
  const auto host = hosts_.find(port.node);
  return seeded(host == hosts_.end() ? port.node : host->second->serial("GPUs"), port.port);
}

}  // namespace rackform::sim
