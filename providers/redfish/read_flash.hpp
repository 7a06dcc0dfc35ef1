#pragma once

// What must be known of a device before it is flashed, besides its versions.

#include <string>

#include "engine/domain/package.hpp"
#include "providers/redfish/bmc.hpp"

namespace rackform::redfish {

/// It sends no request to a device that is up to date with packages of one image for each part.
FlashFacts readFlashFacts(Bmc& bmc, const Values& inventory);

/// Inventory ID -> its chassis's SKU, for the entries where that matters and can be read.
Values readSkus(Bmc& bmc, const Package& package, const Values& inventory);

/// Where a LiteOn shelf shows each supply's update. No resource links to it. Empty for a device
/// that cannot have it.
std::string powerUnitsUri(Bmc& bmc);

}  // namespace rackform::redfish
