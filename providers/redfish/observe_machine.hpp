#pragma once

#include "providers/redfish/bmc.hpp"

namespace rackform::redfish {

/// Its detail is a MachineState. Reads no more than `depth` and the declaration call for.
Observation observeMachine(Bmc& bmc, Provider::Depth depth);

}  // namespace rackform::redfish
