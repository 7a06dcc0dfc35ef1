#pragma once

// What the plans of all of a person's commands share. They declare nothing, so the executor marks
// no device as converged for having run them.

#include <optional>
#include <vector>

#include "engine/plan/plan.hpp"
#include "engine/workflows/floor/scene.hpp"

namespace rackform::floor {

/// Another apply has its rack, or a killed one has left a burn-in job on it.
std::optional<Verdict> whyTaken(const Device& device, const Scene& scene);
/// It or one of its DPUs says that it is flashing.
std::optional<Verdict> whyNotNow(const Device& device, const Scene& scene,
                                 const Inventory& inventory);
/// A killed run has left a write to it open, so what it shows may be about to change.
bool hasOpenWrite(const Device& device, const Scene& scene);

/// Pure. Gives the steps an operator's authority, puts them after the writes that a killed run has
/// left open on their devices, and estimates the whole.
void finishPlan(Plan& plan, const Scene& scene);

/// Pure.
Plan planBmcReset(const Devices& devices, const Scene& scene, const Site& site,
                  const Providers& providers);
Plan planLocate(const Devices& devices, bool lit, const Scene& scene, const Providers& providers);

}  // namespace rackform::floor
