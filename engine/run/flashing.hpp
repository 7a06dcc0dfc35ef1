#pragma once

#include <string>

#include "engine/contract/capabilities.hpp"
#include "engine/run/environment.hpp"

namespace rackform {

/// For a device that cannot even say how long its flashes take.
inline constexpr Duration kAnyFlash = std::chrono::minutes(15);

/// The gravest answer of all that can flash a part of the device. One that gives none is Unknown,
/// but for the system of a device that is off. With `needsController`, the silence of its
/// management controller is an outage, and its Error is thrown on.
Flasher::Flashing askIfFlashing(const std::string& device, bool needsController,
                                const Environment& environment);

}  // namespace rackform
