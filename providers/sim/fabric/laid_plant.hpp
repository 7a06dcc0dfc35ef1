#pragma once

#include <map>
#include <string>
#include <vector>

#include "providers/sim/fabric/plant.hpp"
#include "providers/sim/fabric/wiring.hpp"

namespace rackform::sim {

class Machine;

/// A wiring with the simulated hosts at its ends. A host that is not simulated is always running.
class LaidPlant final : public Plant {
 public:
  explicit LaidPlant(Wiring wiring) : wiring_(std::move(wiring)) {}

  /// Does nothing for a machine that has no cable here. It outlives every later call.
  void plugIn(Machine& host);
  const Wiring& wiring() const { return wiring_; }

  const FabricDescription& description() const override { return wiring_.design(); }
  bool isSwitch(const std::string& node) const override { return wiring_.isSwitch(node); }
  bool isUp(const std::string& node) const override;
  std::vector<PlantLink> links() const override;
  std::vector<PlantLink> linksOf(const std::string& node) const override;
  std::uint64_t guidOf(const PlantPort& port) const override;

 private:
  Wiring wiring_;
  std::map<std::string, Machine*> hosts_;
};

}  // namespace rackform::sim
