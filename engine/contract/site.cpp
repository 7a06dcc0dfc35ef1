#include "engine/contract/site.hpp"

namespace rackform {

std::vector<const Bundle*> bundlesFor(const Site& site, const Device& device, Route route) {
  std::vector<const Bundle*> bundles;
  const auto baseline = site.baselines.find(site.machines.at(device.name).firmware);
  if (baseline == site.baselines.end()) return bundles;
  for (const auto& bundle : baseline->second.bundles) {
    if (bundle.device == device.role && bundle.route == route) bundles.push_back(&bundle);
  }
  return bundles;
}

}  // namespace rackform
