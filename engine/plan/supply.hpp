#pragma once

// What a device cannot run without: coolant, power and an address.

#include <vector>

#include "engine/contract/change.hpp"
#include "engine/contract/site.hpp"

namespace rackform {

/// A shelf or a cooling unit.
bool isSupplier(const Device& device);
/// Whether its controller, too, lives on the rack's bus bar.
bool isOnBusBar(const Device& device);

/// Its rack's active shelves that are declared on.
std::vector<const Device*> shelvesOf(const Device& device, const Site& site);

/// What must be running before the device is switched on: its cooling, and then its shelves.
std::vector<Need> suppliesOf(const Device& device, const Site& site);

/// The service that gives the device an address. Null if none does.
const Device* addressServiceOf(const Device& device, const Site& site);

std::optional<Power> declaredPower(const Device& device, const Site& site);

}  // namespace rackform
