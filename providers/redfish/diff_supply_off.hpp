#pragma once

// What keeps a shelf or a cooling unit that is declared off from taking running trays with it.

#include <vector>

#include "providers/redfish/diff_machine.hpp"

namespace rackform::redfish {

/// The trays that are declared off must have shut down, and the rest must have other units running.
/// Blocks the device if the site leaves them too few.
std::vector<Need> needsOfSwitchingOff(Differ& differ);

}  // namespace rackform::redfish
