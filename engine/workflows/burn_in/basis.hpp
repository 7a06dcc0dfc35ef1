#pragma once

// What evidence is tied to.

#include <string>

#include "engine/run/environment.hpp"

namespace rackform::burn_in {

/// The key that stands for the catalog's figures, which is compared without asking the device.
inline constexpr const char* kThresholds = "thresholds";

std::string thresholdsOf(const Device& tray, const Site& site);

/// The serial number, firmware and BIOS, from whatever manages the tray. Throws Unreachable.
Values readMachineBasis(const Device& tray, const std::vector<Resource>& resources,
                        const Environment& environment);

inline constexpr Duration kLongestBoot = std::chrono::minutes(15);

/// Whether rackform changed the tray so lately that its host may not answer yet.
bool mayBeBooting(const std::string& tray, const Environment& environment);

/// How `now` differs from `then`; empty if it does not. Without `withHost`, `now` lacks what only
/// the host can tell.
std::string whatChanged(const Values& then, const Values& now, bool withHost);

/// Whether the tray that has this serial number is not the one that was quarantined.
bool isAnotherUnit(const Quarantine& quarantine, const std::string& serial);

}  // namespace rackform::burn_in
