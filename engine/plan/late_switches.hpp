#pragma once

// A switch tray that has just been switched on cannot be read for minutes. The rack's visit can
// begin without it, with a survey inside that plans the switch's turn.

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "engine/plan/assessment.hpp"

namespace rackform {

/// As planSurvey, while the systems of the `late` switches are still booting. Empty if the survey
/// should wait instead: no flash would begin sooner, or a tray might be restarted for nothing.
std::optional<std::vector<Step>> planAheadOf(const std::set<std::string>& late, const Step& survey,
                                             const std::vector<Sighting>& sightings,
                                             const Site& site, const Providers& providers,
                                             const std::set<std::string>& owedBoot);

/// For what a survey yields inside a visit, which has the budget and has drained already.
void fitIntoVisit(std::vector<Step>& steps, const std::vector<std::string>& members);

}  // namespace rackform
