#pragma once

// Who gives whom power and coolant, among the active devices.

#include <cstddef>
#include <initializer_list>
#include <string>
#include <vector>

#include "engine/inventory/inventory.hpp"

namespace rackform::floor {

using Devices = std::vector<const Device*>;
using Names = std::vector<std::string>;

Names namesOf(const Devices& devices);
/// "r001-c[01-18]"
std::string foldedNames(const Devices& devices);
bool includes(const Devices& devices, const Device* device);

/// Devices of which a rack needs some to be on.
struct Supply {
  Devices sources;  // Empty if the site declares none.
  std::size_t minimum = 0;
};

Supply shelvesOf(const Rack& rack, const Inventory& inventory);
Supply coolingOf(const Rack& rack, const Inventory& inventory);
Devices activeIn(const Rack& rack, std::initializer_list<Role> roles, const Inventory& inventory);
Devices dpusOf(const Device& tray, const Inventory& inventory);
/// A DPU's is its tray's. 0 if it is not known.
int slotOf(const Device& device, const Inventory& inventory);

/// The racks that these devices are in, or that they cool.
std::vector<const Rack*> racksOf(const Devices& devices, const Inventory& inventory);

/// The devices, with all that feeds them and all that depends on them.
Devices withSurroundings(const Devices& devices, const Inventory& inventory);

}  // namespace rackform::floor
