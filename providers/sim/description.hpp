#pragma once

// How a description and the addresses travel between a command and its simulator.

#include <string>
#include <string_view>

#include "providers/sim/simulator.hpp"

namespace rackform::sim {

/// Throws Error for a repeated or unusable device name, and for a fault that cannot be injected.
void checkDescription(const Description& description);

/// Equal descriptions give equal text.
std::string descriptionText(const Description& description);
Description parseDescription(std::string_view text);

std::string addressesText(const Addresses& addresses);
Addresses parseAddresses(std::string_view text);

}  // namespace rackform::sim
