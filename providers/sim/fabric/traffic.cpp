#include "providers/sim/fabric/traffic.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <set>
#include <utility>

namespace rackform::sim {
namespace {

/// An Ethernet design names interfaces. Their RDMA devices are those that the site lists, in the
/// same order; else eth_p0_r0 has roce_p0_r0, as on Spectrum-X; else they are numbered.
std::string rdmaDeviceOf(const std::vector<std::string>& interfaces, std::size_t nth,
                         const Network& network) {
  const std::string& interface = interfaces[nth];
  if (interface.starts_with("mlx5_")) return interface;
  std::string usual =
      interface.starts_with("eth_") ? "roce_" + interface.substr(4) : fmt::format("mlx5_{}", nth);
  const bool listed = std::ranges::count(network.ports, usual) != 0;
  return !listed && network.ports.size() == interfaces.size() ? network.ports[nth] : usual;
}

/// The switches that a leaf's traffic has climbed to.
class Ascent {
 public:
  Ascent(const Wiring& wiring, const std::string& leaf)
      : wiring_(wiring), reached_{leaf}, top_{leaf} {}

  bool stuck() const { return top_.empty(); }
  bool meets(const Ascent& other) const {
    return std::ranges::any_of(reached_,
                               [&](const auto& name) { return other.reached_.contains(name); });
  }

  /// Goes up one tier, and returns the share of its speed that the worst flow keeps. Routes are
  /// static and all in use: a slow uplink slows its flow, and a dead one's doubles up with another.
  double climb() {
    double share = 1;
    for (const std::string& name : std::exchange(top_, {})) {
      double designed = 0;
      double up = 0;
      for (const std::size_t at : wiring_.cablesOf(name)) {
        const PlantLink& cable = wiring_.cables()[at];
        if (cable.lower.node != name) continue;
        ++designed;
        if (cable.gbps == 0) continue;
        ++up;
        share = std::min(share, cable.gbps / wiring_.design().cables[at].gbps);
        if (reached_.insert(cable.upper.node).second) top_.push_back(cable.upper.node);
      }
      if (up > 0) share = std::min(share, 1 / std::ceil(designed / up));
    }
    return share;
  }

 private:
  const Wiring& wiring_;
  std::set<std::string> reached_;
  std::vector<std::string> top_;
};

/// 0 if no route joins them.
double shareBetween(const Wiring& wiring, const std::string& leaf, const std::string& otherLeaf) {
  Ascent one(wiring, leaf);
  Ascent other(wiring, otherLeaf);
  double share = 1;
  while (!one.meets(other)) {
    if (one.stuck() && other.stuck()) return 0;
    share = std::min({share, one.climb(), other.climb()});
  }
  return share;
}

/// One tray's port on a rail.
struct RailMember {
  PortCondition* condition;
  const CableDescription* designed;
  const PlantLink* laid;
};

/// A group runs at its worst pair's pace, so it is enough to pair each leaf with one other.
void followCables(const Wiring& wiring, const std::vector<RailMember>& rail) {
  std::map<std::string, double> shareOfLeaf;
  for (const auto& member : rail) shareOfLeaf[member.laid->upper.node] = 1;
  const bool oneLeaf = shareOfLeaf.size() == 1;
  for (auto& [leaf, share] : shareOfLeaf) {
    const auto first = shareOfLeaf.begin();
    const auto other = leaf == first->first ? std::next(first) : first;
    if (!oneLeaf) share = shareBetween(wiring, leaf, other->first);
  }
  for (const auto& [condition, designed, laid] : rail) {
    const bool offRail = laid->upper.node != designed->upper;
    condition->reach = shareOfLeaf[laid->upper.node] * (offRail && !oneLeaf ? kCrossRailShare : 1);
    // Each routed link is a subnet of its own, so in another port the host finds no gateway.
    if (wiring.design().ethernet && (offRail || laid->upper.port != designed->upperPort)) {
      condition->reach = 0;
    }
  }
}

using KeyTable = std::vector<std::uint16_t>;

bool sharePartition(const KeyTable& one, const KeyTable& other) {
  constexpr unsigned kFullMember = 0x8000;
  for (const unsigned key : one) {
    for (const unsigned peer : other) {
      const bool same = (key & ~kFullMember) != 0 && ((key ^ peer) & ~kFullMember) == 0;
      if (same && ((key | peer) & kFullMember) != 0) return true;
    }
  }
  return false;
}

void enforceKeys(const Plant& plant, const std::vector<RailMember>& rail) {
  std::map<KeyTable, std::vector<PortCondition*>> holders;
  for (const auto& member : rail)
    holders[plant.keysOf(member.laid->lower)].push_back(member.condition);
  for (const auto& [table, ports] : holders) {
    for (const auto& [other, peers] : holders) {
      const bool alone = &table == &other && ports.size() == 1;
      if (alone || sharePartition(table, other)) continue;
      for (PortCondition* port : ports) port->reach = 0;
      break;
    }
  }
}

}  // namespace

std::vector<RdmaPort> rdmaPortsOf(const LaidPlant& plant, const std::string& host,
                                  const Network& network) {
  const Wiring& wiring = plant.wiring();
  const auto names = wiring.portsOf(host);
  std::vector<RdmaPort> ports;
  for (std::size_t nth = 0; nth < names.size(); ++nth) {
    const PlantPort port{host, names[nth]};
    const double gbps = wiring.design().cables[wiring.cablesOf(host)[nth]].gbps;
    ports.push_back({wiring.design().ethernet ? rdmaDeviceOf(names, nth, network) : port.port,
                     gbps,
                     plant.guidOf(port),
                     {.link = wiring.cableIn(port)->gbps / gbps}});
  }
  return ports;
}

void route(const LaidPlant& plant, std::span<Tray> trays) {
  const Wiring& wiring = plant.wiring();
  std::map<std::size_t, std::vector<RailMember>> rails;
  for (Tray& tray : trays) {
    for (std::size_t nth = 0; nth < tray.cabled.size(); ++nth) {
      if (!tray.cabled[nth].up()) continue;
      const CableDescription& designed = wiring.design().cables[wiring.cablesOf(tray.name)[nth]];
      rails[nth].push_back({&tray.cabled[nth].condition, &designed,
                            wiring.cableIn({tray.name, designed.lowerPort})});
    }
  }
  for (const auto& [nth, rail] : rails) {
    followCables(wiring, rail);
    if (plant.keysOf) enforceKeys(plant, rail);
  }
}

}  // namespace rackform::sim
