#pragma once

#include <string>
#include <vector>

#include "engine/contract/site.hpp"
#include "engine/plan/plan.hpp"

namespace rackform {

struct WaveMember {
  std::string scope;
  std::vector<std::string> bundles;
  std::vector<std::size_t> needs;  // Positions of the members that it waits for.
  bool resumed = false;
  bool wholeRack = false;  // Its devices take turns, so it holds both a canary and those after it.
};

/// The wave of each member, in order: -1 with no bundles, 0 for those that are resumed and for the
/// first to carry a bundle that is not yet proven, and from 1 on by rack. A canary that is a whole
/// rack takes its other members along, and counts as a rack of the first wave. None comes before a
/// member that it needs.
std::vector<int> assignWaves(const std::vector<WaveMember>& members, const RolloutPolicy& policy,
                             const Rollout& rollout);

}  // namespace rackform
