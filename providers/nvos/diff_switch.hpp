#pragma once

#include "engine/contract/change.hpp"
#include "engine/contract/site.hpp"

namespace rackform::nvos {

/// Pure. The changes form one chain: password, each copy and install, one power cycle, the proof,
/// and the NVLink controller.
Diff diffSwitch(const Site& site, const Device& device, const Observation& observation);

}  // namespace rackform::nvos
