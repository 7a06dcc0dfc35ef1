#pragma once

// Who set a hold decides what may replace or lift it.

#include <string>
#include <vector>

#include "engine/contract/store.hpp"
#include "engine/run/leak_watch.hpp"

namespace rackform::floor {

using rackform::isForLeak;

bool isForPowerOff(const Hold& hold);
/// Who set the hold that a verdict or a status tells of; nobody, if it tells of none.
Hold holdToldOf(std::string_view reason);

/// Leaves every hold that is there, so that a power-on never lifts what someone else has set.
void holdForPowerOff(std::vector<std::string> devices, Hold hold, Store& store);
/// Returns the devices that had such a hold.
std::vector<std::string> liftPowerOffHolds(std::vector<std::string> devices, Store& store);

}  // namespace rackform::floor
