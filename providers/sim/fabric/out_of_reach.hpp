#pragma once

// A fabric's device goes on working while nobody can talk to it.

#include <memory>

#include "providers/sim/faults.hpp"
#include "providers/sim/http/endpoint.hpp"
#include "providers/sim/ssh/shell.hpp"

namespace rackform::sim {

/// The device itself, unless it is dead or hangs. Null stays null.
std::unique_ptr<Endpoint> reachedDespite(const Traps& faults, std::unique_ptr<Endpoint> device);
std::unique_ptr<Shell> reachedDespite(const Traps& faults, std::unique_ptr<Shell> device);

}  // namespace rackform::sim
