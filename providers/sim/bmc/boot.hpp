#pragma once

#include "providers/sim/bmc/call.hpp"

namespace rackform::sim {

/// Refuses with 404 unless the call's first ID is the host system's.
void requireHost(const Call& call);

/// The host system's "Boot" member.
json::object bootProperty(const Call& call);

}  // namespace rackform::sim
