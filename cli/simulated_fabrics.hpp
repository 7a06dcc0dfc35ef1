#pragma once

// A site's fabrics in the simulator's terms.

#include <string>
#include <vector>

#include "engine/contract/site.hpp"
#include "providers/sim/simulator.hpp"

namespace rackform::cli {

/// Adds what is expected of every fabric but NVLink's, and ties the described devices to theirs.
void describeFabrics(sim::Description& description, const Site& site);

/// Adds a fault of the cables for each host or switch that `target` selects: SELECTOR or
/// SELECTOR/PORT. Throws Error if it selects none that has a cable.
void addCableFault(sim::Description& description, const Site& site, const std::string& fault,
                   const std::string& target);

}  // namespace rackform::cli
