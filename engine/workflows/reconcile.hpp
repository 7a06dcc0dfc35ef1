#pragma once

#include <set>
#include <string>

#include "engine/plan/plan.hpp"
#include "engine/run/environment.hpp"

namespace rackform {

/// Reads these devices and what they depend on, and plans their changes, and their burn-in if the
/// site declares one. It writes to no device; what it saw becomes their status.
Plan planLive(const std::set<std::string>& devices, const Environment& environment,
              const std::set<std::string>& eraseConsent = {});

/// The same for a burn-in alone, which leaves out the trays that have changes to come. With `again`
/// it repeats what has passed.
Plan planBurnIn(const std::set<std::string>& trays, const Environment& environment, bool again);

/// Plans as if from factory state. It needs no network, secret or state.
Plan planOffline(const std::set<std::string>& devices, const Site& site,
                 const Providers& providers);

/// Throws Error if the site now asks something else of a device that a saved plan works on.
void requireSameDeclarations(const Plan& plan, const Site& site);

/// Throws Error if a shelf or a cooling unit is off that a saved plan saw running, and counts on to
/// start a device.
void requireSameSupplies(const Plan& plan, const Environment& environment);

}  // namespace rackform
