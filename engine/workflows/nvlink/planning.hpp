#pragma once

// A rack's partitions need its controller and its hosts, so they follow all else that a plan does
// to the rack, and come before its burn-in.

#include <vector>

#include "engine/plan/assessment.hpp"
#include "engine/plan/plan.hpp"
#include "engine/run/environment.hpp"

namespace rackform::nvlink {

/// Reads the racks of the plan's devices, and adds what they need. False if it adds no step.
bool addToPlan(Plan& plan, const std::vector<Sighting>& sightings, const Environment& environment);

/// Pure. The same for racks as they leave the factory.
bool addToOfflinePlan(Plan& plan, const Site& site, const Providers& providers);

}  // namespace rackform::nvlink
