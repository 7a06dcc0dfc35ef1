#pragma once

// Where a compute tray finds itself, as its cable cartridges tell it.

#include <string>

#include "providers/sim/bmc/machine.hpp"
#include "providers/sim/seeded.hpp"

namespace rackform::sim {

struct Placement {
  int trayIndex;
  int slot;
};

inline Placement placementOf(const Machine& machine) {
  const DeviceDescription& tray = machine.description();
  if (!machine.has(Trap::WrongSlot)) return {tray.trayIndex, tray.slot};
  // Trays pair off without crossing the switches, which lie between indices 7 and 8.
  const int step = tray.trayIndex % 2 == 0 ? 1 : -1;
  return {tray.trayIndex + step, tray.slot + step};
}

/// A cartridge belongs to the rack, so every tray of a rack reads the same serial number.
inline std::string cartridgeSerial(const Machine& machine, const std::string& id) {
  return std::to_string(1'000'000'000'000 + seeded(machine.description().rack, id) % 999'999'999);
}

}  // namespace rackform::sim
