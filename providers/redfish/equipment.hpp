#pragma once

// Power shelves and cooling units. `resource` is what Bmc::equipment gave.

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "providers/redfish/bmc.hpp"

namespace rackform::redfish {

struct Equipment {
  std::optional<Power> power;
  bool partlyOn = false;   // Some of its working supplies are still off.
  bool switchable = true;  // False if it is known to take no command.
  std::map<std::string, double> readings;
  std::vector<std::string> notices;
  std::string fault;  // Why no rack can count on it; empty if one can.
};

Equipment readShelf(Bmc& bmc, JsonView resource);
Equipment readCoolingUnit(Bmc& bmc, JsonView resource);

inline Equipment readEquipment(Bmc& bmc, JsonView resource) {
  return bmc.device().role == Role::Cooling ? readCoolingUnit(bmc, resource)
                                            : readShelf(bmc, resource);
}

/// Adds each supply's own version as FW_PSU_<Id>, unless the inventory has its supplies.
void addSupplyVersions(Bmc& bmc, std::map<std::string, std::string>& inventory);

/// Of a supply or a pump.
inline bool isFitted(JsonView part) {
  return part["Status"]["State"].view() != "Absent";
}
inline bool hasFailed(JsonView part) {
  return part["Status"]["Health"].view() == "Critical" ||
         part["Status"]["State"].view() == "UnavailableOffline";
}

}  // namespace rackform::redfish
