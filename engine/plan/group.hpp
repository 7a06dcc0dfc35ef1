#pragma once

#include <vector>

#include "engine/plan/assessment.hpp"
#include "engine/plan/plan.hpp"

namespace rackform {

/// Devices that are planned together: one, a tray and its DPUs, or all those on the bus bar of a
/// rack that is visited as a whole.
using Group = std::vector<const Assessment*>;

/// Leaves out the devices that have an obstacle or nothing to do.
std::vector<Group> formGroups(const std::vector<Assessment>& assessments);

struct GroupPlan {
  std::vector<Step> steps;
  std::vector<PlannedChange> changes;
  std::vector<std::string> bundles;
  PlannedVisit visit;  // It has no devices if nothing is disturbed.
};

/// If a member is deferred, only what makes it observable is planned outright. The rest becomes
/// the forecast of a survey, so that it still shares one visit.
GroupPlan planGroup(const Group& group, const Site& site, const Providers& providers);

/// Makes the visit in `steps`, or the one that their survey yields, wait for a wave to begin.
void joinWave(std::vector<Step>& steps, int wave);

}  // namespace rackform
