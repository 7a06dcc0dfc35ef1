#pragma once

// What is reached through a host can be read only once the host is up. So the changes that bring it
// up come first, and the others wait, to share one visit with whatever is found then.

#include "engine/plan/visit.hpp"

namespace rackform {

/// Whether an earlier run began the boot of a new system, which no restart may cut short.
bool isBeingInstalled(const DeviceChanges& device);

/// Those of the device's changes that come first. If none of them boots the host, that may be none.
DeviceChanges hostFirst(const DeviceChanges& device);

/// What is left of `all` once `made` has been.
DeviceChanges remainder(const DeviceChanges& all, const DeviceChanges& made);

}  // namespace rackform
