#pragma once

#include "engine/kinds/lowering.hpp"

namespace rackform::kinds {

/// From a BurnIn's `spec`, which may be absent. What it leaves out comes from the scale-out Fabric,
/// and what contradicts that is reported.
Network burnInNetworkOf(const Node& spec, Lowering& lowering);

}  // namespace rackform::kinds
