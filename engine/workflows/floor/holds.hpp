#pragma once

// Who set a hold decides what may replace or lift it.

#include <string>
#include <vector>

#include "engine/contract/store.hpp"

namespace rackform::floor {

/// Hold::by of a leak that a plan or an operator has found. Burn-in sets its own.
inline constexpr const char* kLeakWatch = "leak detection";

/// Such a hold keeps load off the whole rack, and only `release` ends it.
bool isForLeak(const Hold& hold);
bool isForPowerOff(const Hold& hold);
/// Who set the hold that a verdict or a status tells of; nobody, if it tells of none.
Hold holdToldOf(std::string_view reason);

/// Returns false if it is held for a leak already. A person's reason is kept in the new one.
bool holdForLeak(const std::string& device, const std::string& detectors, Store& store, Time now);

/// Leaves every hold that is there, so that a power-on never lifts what someone else has set.
void holdForPowerOff(std::vector<std::string> devices, Hold hold, Store& store);
/// Returns the devices that had such a hold.
std::vector<std::string> liftPowerOffHolds(std::vector<std::string> devices, Store& store);

}  // namespace rackform::floor
