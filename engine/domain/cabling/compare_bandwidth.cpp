#include "engine/domain/cabling/compare_bandwidth.hpp"

#include "engine/domain/cabling/dump_lines.hpp"

namespace rackform::cabling::comparing {
namespace {

/// Tools differ by a few percent, since some count the line's coding. The next speed down is half.
constexpr double kSlowBelow = 0.85;

/// A leaf with 18 uplinks may lose the two that share a transceiver, and no more.
constexpr double kStarvedBelow = 0.85;

/// 2 of "2x" or "2xNDR". 0 if it does not say.
double lanesOf(const SeenLink& link) {
  dumps::Cursor cursor(link.speed);
  const int lanes = cursor.number();
  return cursor.ok() && cursor.skip("x") ? lanes : 0;
}

/// Of two that are as common, the higher. 0 stands for unknown, and does not count.
double commonest(const std::map<double, int>& counts) {
  std::pair<int, double> most;
  for (const auto& [value, count] : counts) {
    if (value > 0) most = std::max(most, std::pair(count, value));
  }
  return most.second;
}

}  // namespace

Speeds::Speeds(const Layout& layout) : layout_(layout) {
  std::map<Sort, std::map<double, int>> gbps;
  std::map<Sort, std::map<double, int>> lanes;
  for (int port = 0; port < layout.designedPorts(); ++port) {
    if (layout[port].link == nullptr) continue;
    ++gbps[sortOf(port)][layout[port].gbps];
    ++lanes[sortOf(port)][lanesOf(*layout[port].link)];
  }
  for (const auto& [sort, counts] : gbps) usualGbps_[sort] = commonest(counts);
  for (const auto& [sort, counts] : lanes) usualLanes_[sort] = commonest(counts);
}

Speeds::Sort Speeds::sortOf(int port) const {
  const fabric::Cable& cable = layout_.cableAt(port);
  return {!layout_.design().nodeAt(cable.lower).isSwitch(), cable.gbps};
}

std::optional<Shortfall> Speeds::shortfallAt(int port) const {
  const Port& own = layout_[port];
  const Sort sort = sortOf(port);
  const double gbps = sort.second > 0 ? sort.second : usualGbps_.at(sort);
  const Shortfall found = own.gbps > 0 ? Shortfall{own.gbps, gbps}
                                       : Shortfall{lanesOf(*own.link), usualLanes_.at(sort), true};
  if (found.is == 0 || found.is >= found.should * kSlowBelow) return std::nullopt;
  return found;
}

std::set<std::string> starvedHosts(const fabric::Design& design, const std::vector<bool>& lost) {
  struct Uplinks {
    int count = 0;
    double kept = 0;  // Each is worth the share that the switch above it keeps.

    double share() const { return count == 0 ? 1 : kept / count; }
  };
  std::vector<Uplinks> uplinks(design.nodes.size());
  const auto at = [&](const fabric::End& end) -> Uplinks& {
    return uplinks[static_cast<std::size_t>(end.node)];
  };
  std::set<std::string> hosts;
  for (const auto tier : {fabric::Tier::Spine, fabric::Tier::Leaf, fabric::Tier::Host}) {
    for (std::size_t nth = 0; nth < design.cables.size(); ++nth) {
      const fabric::Cable& cable = design.cables[nth];
      const fabric::Node& lower = design.nodeAt(cable.lower);
      if (lower.tier != tier || design.nodeAt(cable.upper).tier <= tier ||
          design.presenceOf(cable) != fabric::Presence::Expected) {
        continue;
      }
      const double above = at(cable.upper).share();
      if (!lower.isSwitch() && above < kStarvedBelow) hosts.insert(lower.name);
      ++at(cable.lower).count;
      if (!lost[nth]) at(cable.lower).kept += above;
    }
  }
  return hosts;
}

}  // namespace rackform::cabling::comparing
