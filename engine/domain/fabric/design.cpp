#include "engine/domain/fabric/design.hpp"

#include <algorithm>
#include <array>

namespace rackform::fabric {

std::string_view nameOf(Tier tier) {
  constexpr std::array kNames{"host", "leaf", "spine", "core"};
  return kNames.at(static_cast<std::size_t>(tier));
}

Presence Design::presenceOf(const Cable& cable) const {
  return std::min(nodeAt(cable.lower).presence, nodeAt(cable.upper).presence);
}

int Design::count(Tier tier, Presence least) const {
  return static_cast<int>(std::ranges::count_if(
      nodes, [&](const Node& node) { return node.tier == tier && node.presence >= least; }));
}

}  // namespace rackform::fabric
