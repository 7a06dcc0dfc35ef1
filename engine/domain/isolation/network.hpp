#pragma once

#include <vector>

#include "engine/domain/isolation/inquiry.hpp"

namespace rackform::isolation {

/// Moves the blame from nodes to a leaf or a rail, where nearly all that use it fail on the port
/// that leads there. `charged` tells, by node, who has a hardware fault to answer for.
void blameNetwork(Inquiry& inquiry, const std::vector<bool>& charged);

}  // namespace rackform::isolation
