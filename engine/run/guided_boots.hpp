#pragma once

#include <vector>

#include "engine/contract/provider.hpp"

namespace rackform {

/// Pure. Gives a host's BootGuide its part in each boot among the steps that a provider has
/// yielded, as the planner does in the boots that it plans.
std::vector<Step> withGuidedBoots(std::vector<Step> yields, const Providers& providers);

}  // namespace rackform
