#include "engine/contract/site.hpp"

namespace rackform {

std::vector<const Bundle*> bundlesFor(const Site& site, const Device& device, Route route) {
  std::vector<const Bundle*> bundles;
  const auto baseline = site.baselines.find(site.machines.at(device.name).firmware);
  if (baseline == site.baselines.end()) return bundles;
  // A compute tray on a bench is declared as a server.
  const Role role = device.role == Role::Server ? Role::Compute : device.role;
  for (const auto& bundle : baseline->second.bundles) {
    if (bundle.device == role && bundle.route == route) bundles.push_back(&bundle);
  }
  return bundles;
}

}  // namespace rackform
