#include "engine/plan/late_switches.hpp"

#include <algorithm>

#include "engine/plan/bundles.hpp"
#include "engine/plan/engine_steps.hpp"
#include "engine/plan/graph.hpp"
#include "engine/plan/group.hpp"
#include "engine/plan/power_order.hpp"

namespace rackform {
namespace {

/// The switch's own survey, and one more if its password has to be set first.
constexpr int kSurveysOfALateSwitch = 2;

/// Whether the device's steps are the same whatever the late switches turn out to need.
bool canGoAhead(const Assessment& device, const std::set<std::string>& switchBundles,
                const std::set<std::string>& owedBoot) {
  if (device.deferred) return false;
  if (device.device().role == Role::Switch) return true;
  return std::ranges::none_of(device.now.changes, [&](const NeedyChange& one) {
    // As the canary of a bundle that it shares, it would wait for switches that wait for it.
    return switchBundles.contains(one.change.bundle) ||
           (one.change.key == kRestartAfterSwitches && !owedBoot.contains(device.device().name));
  });
}

/// Puts a survey in place of all the switch's changes. Returns false if it needs more than that.
bool leaveToSurvey(Assessment& device, const Site& site, const Providers& providers) {
  device.enabling.changes.clear();
  auto steps = planGroup({&device}, site, providers).steps;
  if (steps.size() != 1) return false;
  Step& survey = steps.front();
  const bool restarts = bootsHost(device.upperBound());
  if (restarts) fitIntoVisit(steps, membersOf(survey));
  survey.boots = restarts;  // Trays boot after it.
  device.now.changes = {{.change = {.key = "survey", .write = survey, .rackWide = restarts}}};
  device.later.changes.clear();
  device.deferred = false;
  return true;
}

}  // namespace

std::optional<std::vector<Step>> planAheadOf(const std::set<std::string>& late, const Step& survey,
                                             const std::vector<Sighting>& sightings,
                                             const Site& site, const Providers& providers,
                                             const std::set<std::string>& owedBoot) {
  if (surveysLeftAfter(survey) < kSurveysOfALateSwitch) return std::nullopt;
  auto devices = assess(sightings, site, providers, {.owedBoot = owedBoot, .booting = late}, true);
  std::vector<Step> steps;
  std::set<std::string> switchBundles;
  for (auto& one : devices) {
    if (one.obstacle) {
      // It may be for want of consent, which is left to planSurvey.
      if (one.obstacle->remedy == Remedy::Erase) return std::nullopt;
      steps.push_back(obstacleStep(one.device().name, *one.obstacle));
    } else if (late.contains(one.device().name)) {
      if (!one.deferred || one.locked || !leaveToSurvey(one, site, providers)) return std::nullopt;
      const auto& bundles = one.now.changes.front().change.write->bundles;
      switchBundles.insert(bundles.begin(), bundles.end());
    }
  }
  bool flashes = false;
  for (const auto& one : devices) {
    if (one.obstacle) continue;
    if (!canGoAhead(one, switchBundles, owedBoot)) return std::nullopt;
    flashes =
        flashes || std::ranges::any_of(one.now.changes, rollsOutFirmware, &NeedyChange::change);
  }
  if (!flashes) return std::nullopt;

  for (const auto& group : formGroups(devices))
    std::ranges::move(planGroup(group, site, providers).steps, std::back_inserter(steps));
  joinWave(steps, waveOf(survey));
  wireGates(steps);
  if (!boundsExceeded(survey, steps).empty()) return std::nullopt;
  return steps;
}

void fitIntoVisit(std::vector<Step>& steps, const std::vector<std::string>& members) {
  std::set<std::string> dropped;
  std::erase_if(steps, [&](const Step& step) {
    return (step.drains || step.releases) && dropped.insert(step.id).second;
  });
  const auto isDropped = [&](const std::string& id) { return dropped.contains(id); };
  for (auto& step : steps) {
    // What followed a drain followed the opening through it.
    if (std::erase_if(step.after, isDropped) > 0) step.after.push_back(step.visit);
    std::erase_if(step.afterEnd, isDropped);
    if (!isEngineStep(step, verbs::kOpenVisit) && !isEngineStep(step, verbs::kSurvey)) continue;
    step.claims.clear();
    step.targets = members;
    fitIntoVisit(step.forecast, members);
  }
}

}  // namespace rackform
