#pragma once

#include <set>
#include <string>
#include <vector>

#include "engine/plan/assessment.hpp"
#include "engine/plan/plan.hpp"

namespace rackform {

/// Pure: from what is declared and what was seen to everything that an apply will do. It sets
/// neither the plan's ID nor its time. Throws Error for a cycle, and for a budget that can never be
/// met. A device that would be erased without consent is left alone.
Plan makePlan(const std::vector<Sighting>& sightings, const Site& site, const Providers& providers,
              const Circumstances& circumstances);

/// Pure: the steps that a survey yields, now that its devices have been seen.
std::vector<Step> planSurvey(const Step& survey, const std::vector<Sighting>& sightings,
                             const Site& site, const Providers& providers,
                             std::set<std::string> owedBoot = {});

/// Throws Error if the plan may erase a device that is not named.
void requireConsent(const Plan& plan, const std::set<std::string>& eraseConsent);

/// Changes exactly when something else is asked of the device.
std::string declarationDigest(const Site& site, const std::string& device);

}  // namespace rackform
