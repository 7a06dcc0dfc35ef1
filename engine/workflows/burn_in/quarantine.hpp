#pragma once

#include <string>
#include <vector>

#include "engine/contract/store.hpp"

namespace rackform::burn_in {

/// Returns the trays that it was set for. A reason replaces an operator's, and never burn-in's.
std::vector<std::string> quarantineByHand(const std::vector<std::string>& trays,
                                          const Quarantine& quarantine, Store& store);

/// Returns the trays that were quarantined. They lose their passes, since whatever was repaired
/// has not been tested.
std::vector<std::string> liftQuarantine(const std::vector<std::string>& trays, Store& store);

}  // namespace rackform::burn_in
