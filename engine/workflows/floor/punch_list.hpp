#pragma once

// What someone must do with their hands, from the state alone.

#include <memory>
#include <string>
#include <vector>

#include "engine/contract/site.hpp"
#include "engine/contract/store.hpp"
#include "engine/plan/plan.hpp"
#include "engine/workflows/floor/feeds.hpp"

namespace rackform::floor {

inline constexpr const char* kFindTheLeak =
    "Find the leak: make sure that it is off, inspect its couplings and hoses, and check the trays "
    "below";

struct Chore {
  std::string port;  // "bmc", "host", or a port on a fabric; empty if no port is concerned.
  std::string action;
  std::string reason;
};

/// Both pure. What software or an operator can mend gives no chore.
std::vector<Chore> choresFor(const DeviceStatus& status);
std::vector<Chore> choresFor(const Quarantine& quarantine);

struct PunchItem {
  const Device* device = nullptr;
  int slot = 0;
  std::string serial;
  std::string mac;  // Of the chore's port if that is the host's, and otherwise of the BMC.
  Chore chore;
  std::shared_ptr<const Device>
      standIn;  // Owns `device` if it is a switch that the site does not manage.
};

/// One for each problem that the last checks of the fabrics found, if it concerns these devices.
std::vector<PunchItem> cableItems(const Devices& devices, const Site& site, Store& store);

/// Leaks first, and then by rack and slot.
std::vector<PunchItem> punchList(const Devices& devices, const Site& site, Store& store);

/// A failed supply or pump with others to spare is only a notice of a plan, and no status. This
/// keeps those of the shelves and cooling units that the plan has read.
void rememberWornParts(const Plan& plan, const Inventory& inventory, Notes& notes);

}  // namespace rackform::floor
