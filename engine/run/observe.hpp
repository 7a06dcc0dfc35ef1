#pragma once

#include <set>
#include <string>
#include <vector>

#include "engine/plan/assessment.hpp"
#include "engine/run/environment.hpp"

namespace rackform {

/// What the providers declare for these devices. With `withNeeds`, also for what those depend on.
std::vector<Resource> resourcesOf(const Providers& providers, std::set<std::string> devices,
                                  bool withNeeds);

/// Observes side by side, and leaves each device as soon as it has been read. A device that says
/// it is busy is asked again when it says, if that is soon. Throws Error when interrupted.
std::vector<Sighting> observeAll(const std::vector<Resource>& resources, Provider::Depth depth,
                                 const Environment& environment);

/// One look, which waits for nothing and stays logged in.
Observation observeOnce(const Resource& resource, Provider::Depth depth,
                        const Environment& environment);

}  // namespace rackform
