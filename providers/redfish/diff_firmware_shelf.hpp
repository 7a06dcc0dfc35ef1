#pragma once

// What flashing a power shelf adds to flashing a tray.

#include <vector>

#include "providers/redfish/diff_machine.hpp"

namespace rackform::redfish {

/// Limits how many of a rack's shelves are flashed at once, or blocks a shelf that is never spare.
void keepRackSupplied(Differ& differ, Step& flash);

/// One change for each outdated supply, each after the one before.
std::vector<Change> oneSupplyAtATime(const Change& whole, const Values& inventory);

/// For a device that has not been read and names no builder: its rack model's, or if that takes
/// none of its bundles, the one that takes most. Null if none takes any.
const Builder* likeliestBuilder(const Differ& differ);

/// A shelf that has not been read may be any maker's, so its first flash stands for them all.
void coverEveryMaker(const Differ& differ, Step& flash);

}  // namespace rackform::redfish
