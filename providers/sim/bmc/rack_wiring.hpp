#pragma once

#include <deque>
#include <string>
#include <vector>

#include "providers/sim/bmc/machine.hpp"

namespace rackform::sim {

/// What ties the devices of one rack together: the bus bar, the coolant and the NVLink fabric.
/// It keeps no state of its own.
class RackWiring {
 public:
  /// The machines outlive it.
  void add(Machine& device);
  void addCooling(const Machine& unit) { cooling_.push_back(&unit); }

  /// Gives or takes the power of trays, switches and DPUs. A rack with no shelves always has it.
  void followShelves(const std::string& cause);
  void cycleDpusOf(const Machine& tray);
  /// Records the running trays that booted before this switch.
  void switchBoots(const Machine& switchTray) const;

  /// True also where no cooling unit is simulated.
  bool cooled() const;
  /// Whether half of the shelves supply the rack, and are not being flashed.
  bool halfTheShelvesServe(Time time) const;
  /// What each shelf that is on delivers.
  double wattsPerShelf(Time time) const;

 private:
  std::vector<Machine*> shelves_;
  std::vector<Machine*> loads_;
  std::vector<const Machine*> cooling_;
};

/// Wires each machine that is in a rack, and brings the loads into line with the shelves.
std::deque<RackWiring> wireRacks(const std::vector<Machine*>& machines);

}  // namespace rackform::sim
