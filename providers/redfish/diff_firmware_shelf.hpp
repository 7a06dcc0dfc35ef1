#pragma once

// What flashing a power shelf adds to flashing a tray.

#include <vector>

#include "providers/redfish/diff_machine.hpp"

namespace rackform::redfish {

/// Limits how many of a rack's shelves are flashed at once, or blocks a shelf that is never spare.
void keepRackSupplied(Differ& differ, Step& flash);

/// One change for each outdated supply, each after the one before.
std::vector<Change> oneSupplyAtATime(const Change& whole, const Values& inventory);

/// For a device that has not been read and whose builder is unknown: of those for its kind, the
/// one that takes most of its bundles. Null if none takes any.
const Builder* likeliestBuilder(const Differ& differ);

/// A shelf that has not been read may be any maker's, so its first flash stands for them all.
void coverEveryMaker(const Differ& differ, Step& flash);

}  // namespace rackform::redfish
