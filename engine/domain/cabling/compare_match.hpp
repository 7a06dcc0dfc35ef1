#pragma once

// Which port of the design each end of a seen link is.

#include <string>
#include <vector>

#include "engine/domain/cabling/compare.hpp"
#include "engine/domain/cabling/compare_layout.hpp"

namespace rackform::cabling::comparing {

struct Recognised {
  const SeenNode* shown = nullptr;
  int node = kNone;
};

/// Plugs the seen links into the layout, which then refers to `seen` and `identities`.
/// Returns the switches that only their neighbours identify.
std::vector<Recognised> plugIn(Layout& layout, const Seen& seen, const Identities& identities);

}  // namespace rackform::cabling::comparing
