#include "engine/domain/fabric/excerpt.hpp"

#include <map>

namespace rackform::fabric {

Design excerptFor(const Design& design, const std::set<std::string>& names) {
  const auto named = [&](const End& end) {
    const Node& node = design.nodeAt(end);
    return names.contains(node.name) || names.contains(node.rack);
  };
  std::set<int> leaves;
  for (const Cable& cable : design.cables) {
    if (!design.nodeAt(cable.lower).isSwitch() && named(cable.lower))
      leaves.insert(cable.upper.node);
  }
  Design excerpt = design;
  excerpt.nodes.clear();
  excerpt.cables.clear();
  std::map<int, int> places;
  for (Cable cable : design.cables) {
    if (!named(cable.lower) && !named(cable.upper) && !leaves.contains(cable.lower.node)) continue;
    for (End* end : {&cable.lower, &cable.upper}) {
      const auto [place, fresh] = places.emplace(end->node, static_cast<int>(places.size()));
      if (fresh) excerpt.nodes.push_back(design.nodeAt(*end));
      end->node = place->second;
    }
    excerpt.cables.push_back(std::move(cable));
  }
  return excerpt;
}

}  // namespace rackform::fabric
