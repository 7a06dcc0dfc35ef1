#pragma once

// The steps that keep a person's writes in order. They only read, so a kill leaves none open.

#include <memory>
#include <string>

#include "engine/run/environment.hpp"
#include "engine/workflows/floor/feeds.hpp"

namespace rackform::floor {

/// Ends when none of `fed` can be flashing any more, and blocks `shelves` if one is.
Step noFlashStep(std::string id, const Devices& shelves, const Devices& fed);
Step dischargeStep(std::string id, const Devices& shelves);
/// Blocks `fed` unless enough of the supply is on. With `trusting`, what cannot be read counts.
Step suppliedStep(std::string id, const Devices& fed, const Supply& supply, bool trusting);
/// For a device that has just been given power.
Step awaitControllerStep(std::string id, const Device& device);
/// Ends at once if the site names no way to ask that system.
Step awaitSystemStep(std::string id, const Device& device);

/// Owns those steps. The environment must outlive it.
std::unique_ptr<Provider> makeWaiter(const Environment& environment);

}  // namespace rackform::floor
