#include "engine/workflows/cabling/standing.hpp"

#include <algorithm>
#include <set>

#include "engine/contract/fabric.hpp"
#include "engine/domain/fabric/excerpt.hpp"

namespace rackform::cabling {

std::vector<FabricStanding> standingsOf(const std::vector<const Device*>& devices, const Site& site,
                                        Notes& notes, bool simulated) {
  const bool whole = devices.size() == site.inventory.devices().size();
  std::set<std::string> names;
  for (const Device* device : devices) names.insert(device->name);
  std::vector<FabricStanding> standings;
  for (const auto& [name, fabric] : site.fabrics) {
    FabricStanding standing{name, whole ? fabric->design : excerptFor(fabric->design, names),
                            lastFindings(name, notes)};
    if (standing.design.cables.empty()) continue;
    if (standing.findings && standing.findings->simulated && !simulated) standing.findings.reset();
    if (standing.findings && !whole) {
      std::set<std::string_view> shown;
      for (const auto& node : standing.design.nodes) shown.insert(node.name);
      std::erase_if(standing.findings->problems, [&](const Problem& problem) {
        const auto isSelected = [&](const std::string& host) { return names.contains(host); };
        if (std::ranges::any_of(problem.hosts, isSelected)) return false;
        return problem.ports.empty() || !shown.contains(problem.ports.front().node);
      });
    }
    standings.push_back(std::move(standing));
  }
  return standings;
}

}  // namespace rackform::cabling
