#pragma once

// The order within a rack: cooling, shelves, switch trays, compute trays.

#include <set>
#include <string>
#include <vector>

#include "engine/plan/assessment.hpp"

namespace rackform {

/// The key of the change that orderTrays adds to a tray with no boot of its own.
inline constexpr const char* kRestartAfterSwitches = "restart";

/// One rack's devices that were looked at.
using RackMembers = std::vector<Assessment*>;

/// Makes what switches the device on wait for its cooling and shelves, unless enough of those run
/// already. Returns the needs that this adds to the changes that are certain.
std::vector<Need> waitForSupplies(Assessment& device, const Site& site,
                                  const std::set<std::string>& supplying);

/// Others wait for a shelf's power and not for its firmware, which may be due in a later wave. So
/// it is switched on first.
void supplyFirst(Assessment& device);

/// A switch that starts takes NVLink from every tray that may be running, so that is rack-wide.
/// So is one that needs a visit, since the trays that wait for it may hold the budget.
void widenSwitchBoots(const RackMembers& rack, const Site& site);

/// Once obstacles are known: each tray boots after its switches, again if need be, and has its aux
/// power cycled after its DPUs' changes.
void orderTrays(const RackMembers& rack, const Site& site, const std::set<std::string>& owedBoot);

}  // namespace rackform
