#pragma once

#include <set>
#include <string>

#include "engine/domain/fabric/design.hpp"

namespace rackform::fabric {

/// What it takes to connect these nodes or racks: their own cables, and their leaves' uplinks.
Design excerptFor(const Design& design, const std::set<std::string>& names);

}  // namespace rackform::fabric
