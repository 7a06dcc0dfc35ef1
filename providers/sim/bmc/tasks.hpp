#pragma once

#include "providers/sim/bmc/call.hpp"

namespace rackform::sim {

/// The 202 that answers an upload, and the task's monitor while the flash runs.
Reply taskAccepted(const Flash& flash);

}  // namespace rackform::sim
