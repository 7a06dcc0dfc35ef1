#include "cli/bundles.hpp"

#include <algorithm>
#include <set>

#include "cli/views/output.hpp"
#include "providers/clients/artifacts_bundles.hpp"

namespace rackform::cli {

void readBundles(Site& site, Fetch fetch) {
  std::set<std::string> inUse;
  for (const auto& device : site.inventory.devices()) {
    if (device.lifecycle == Lifecycle::Active) inUse.insert(site.machines.at(device.name).firmware);
  }
  for (auto& [name, baseline] : site.baselines) {
    const bool needed = fetch == Fetch::IfNeeded && inUse.contains(name);
    describeBundles(baseline, needed ? BundleCheck::Download : BundleCheck::Header);
    for (auto& warning : contradictionsIn(baseline)) {
      if (std::ranges::count(site.warnings, warning) > 0) continue;
      printDiagnostics({warning}, "warning");
      site.warnings.push_back(std::move(warning));
    }
  }
}

}  // namespace rackform::cli
