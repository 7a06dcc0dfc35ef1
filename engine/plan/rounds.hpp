#pragma once

#include <vector>

#include "engine/plan/visit.hpp"

namespace rackform {

struct DeviceSteps {
  std::vector<Step> quiet;       // They disturb nothing, and wait for nothing that does.
  std::vector<Step> disturbing;  // They belong in a visit.
  std::vector<Step> gates;
  std::vector<Step> lateGates;  // For what needs no budget or shares the visit, which may begin.
};

/// Writes every change that it can, adds the fewest activations that cover those then waiting, and
/// repeats. Throws Error if prerequisites form a cycle, or if nothing can activate the device.
DeviceSteps planRounds(const DeviceChanges& device, const Providers& providers);

}  // namespace rackform
