#pragma once

// The cables of a fabric as faults have left them, whichever hosts are running.

#include <map>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "providers/sim/fabric/plant.hpp"

namespace rackform::sim {

class Wiring {
 public:
  /// As designed. `design` outlives it.
  explicit Wiring(const FabricDescription& design);

  const FabricDescription& design() const { return *design_; }
  /// In the design's order, and between the design's nodes: a swap changes only ports. One that is
  /// down has no speed.
  const std::vector<PlantLink>& cables() const { return cables_; }
  /// Indices into those, and into the design's.
  std::span<const std::size_t> cablesOf(const std::string& node) const;
  /// The node's ports, in the design's order.
  std::vector<std::string> portsOf(const std::string& node) const;
  /// The cable that is in a port. Null if there is none.
  const PlantLink* cableIn(const PlantPort& port) const;

  bool isSwitch(const std::string& node) const { return isLeaf_.contains(node); }
  bool isDead(const std::string& node) const { return dead_.contains(node); }

  /// With no port, a host's first cable is meant, or a switch's first uplink. Throws Error if the
  /// fault cannot be there.
  void strike(Trap trap, const PlantPort& target);

 private:
  std::size_t cableMeantBy(const PlantPort& target) const;
  void swapAt(const std::string& node, std::size_t cable);
  void killLeaf(const std::string& leaf);

  const FabricDescription* design_;
  std::vector<PlantLink> cables_;
  std::map<std::string, std::vector<std::size_t>> cablesOf_;
  std::map<std::string, bool> isLeaf_;  // Of every switch.
  std::set<std::string> dead_;
};

/// One for each fabric of the site, which outlives them. A fault of a cable names NODE or
/// NODE/PORT; a host on several fabrics is struck on the scale-out one, unless the port is
/// another's. Throws Error for such a fault that cannot be injected.
std::vector<Wiring> layCables(const Description& site);

}  // namespace rackform::sim
