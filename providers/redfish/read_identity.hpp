#pragma once

// Who a machine is, and where its host stands.

#include <cstdint>
#include <optional>
#include <string>

#include "providers/redfish/bmc.hpp"

namespace rackform::redfish {

/// A host on its way on or off counts as there.
std::optional<Power> powerOf(JsonView system);

/// Vendor, model, serial, power and boot stage. Bmc::equipment may stand in for the system.
Facts readIdentity(Bmc& bmc, JsonView system);

struct BootProgress {
  enum class Phase : std::uint8_t {
    Unreported,  // The BMC has no such property.
    Unknown,     // It names no stage, or one of its own.
    Initialising,
    Initialised,  // The firmware is looking for something to boot.
    Booted,
  };

  Phase phase = Phase::Unreported;
  std::string stage;
};

BootProgress bootProgressOf(JsonView system);

}  // namespace rackform::redfish
