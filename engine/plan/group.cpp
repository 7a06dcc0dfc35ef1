#include "engine/plan/group.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "engine/plan/engine_steps.hpp"
#include "engine/plan/host_first.hpp"
#include "engine/plan/supply.hpp"

namespace rackform {
namespace {

bool wantsWholeRack(const Assessment& device) {
  const auto rackWide = [](const NeedyChange& one) { return one.change.rackWide; };
  return std::ranges::any_of(device.now.changes, rackWide) ||
         std::ranges::any_of(device.later.changes, rackWide);
}

/// Adds to `needed` the members of the group that these changes need, directly or not.
void addNeededMembers(const DeviceChanges& changes, const Group& group,
                      std::set<const Assessment*>& needed) {
  for (const auto& one : changes.changes) {
    for (const auto& need : one.needs) {
      for (const Assessment* member : group) {
        if (std::ranges::count(need.devices, member->device().name) == 0) continue;
        if (needed.insert(member).second) addNeededMembers(member->now, group, needed);
      }
    }
  }
}

/// What each member changes before the group's survey: what makes it observable, and all that this
/// needs of other members. If one of those is deferred too, the member waits for a later survey.
std::map<const Assessment*, DeviceChanges> changesBeforeSurvey(const Group& group) {
  std::map<const Assessment*, DeviceChanges> before;
  for (const Assessment* member : group) before[member].device = member->now.device;
  for (const Assessment* member : group) {
    if (!member->carried.empty()) continue;
    if (!member->deferred) {
      // A switch that is off comes on before the trays that boot ahead of the survey.
      if (member->device().role == Role::Switch && member->now.host == Power::Off &&
          before[member].changes.empty()) {
        before[member] = hostFirst(member->now);
      }
      continue;
    }
    std::set<const Assessment*> needed;
    addNeededMembers(member->enabling, group, needed);
    if (std::ranges::any_of(needed, &Assessment::deferred)) continue;
    before[member] = member->enabling;
    for (const Assessment* other : needed) before[other] = other->now;
  }
  return before;
}

/// One visit if any change is rack-wide, and otherwise one for each tray.
std::vector<std::vector<DeviceChanges>> visitsAmong(const std::vector<DeviceChanges>& devices) {
  if (isRackWide(devices)) return {devices};
  std::vector<std::vector<DeviceChanges>> visits;
  std::map<std::string, std::size_t> positions;
  for (const auto& device : devices) {
    const auto [position, added] = positions.emplace(unitOf(*device.device), visits.size());
    if (added) visits.emplace_back();
    visits[position->second].push_back(device);
  }
  return visits;
}

template <typename Item>
void addOnce(std::vector<Item>& to, const Item& item) {
  if (std::ranges::find(to, item) == to.end()) to.push_back(item);
}

/// A switch that boots on the other side of a survey has a visit of its own in this `part`, and may
/// be waiting there for a tray to end as the canary.
void awaitOnlyBoots(std::vector<DeviceChanges>& visit, const std::vector<DeviceChanges>& part) {
  for (const auto& other : part) {
    if (other.device->role != Role::Switch || bootsHost(other)) continue;
    for (auto& device : visit) std::erase(device.beforeLastBoot, other.device->name);
  }
}

/// Plans the visits, and adds what they change and disturb to `plan`.
std::vector<Step> planPart(GroupPlan& plan, const std::vector<DeviceChanges>& devices,
                           bool deferred, const Site& site, const Providers& providers) {
  for (const auto& device : devices) {
    for (const auto& one : device.changes) {
      for (const auto& field : one.change.fields) {
        plan.changes.push_back({device.device->name, field, deferred});
      }
    }
  }
  std::vector<Step> steps;
  for (auto& visit : visitsAmong(devices)) {
    awaitOnlyBoots(visit, devices);
    for (auto& step : planVisit(visit, site, providers)) {
      if (isEngineStep(step, verbs::kOpenVisit) && step.visit.empty()) {
        for (const auto& bundle : step.bundles) addOnce(plan.bundles, bundle);
        plan.visit.disruption = std::max(plan.visit.disruption, step.disruption);
        for (const Device* device : disturbedBy(visit, site.inventory))
          addOnce(plan.visit.devices, device->name);
      }
      steps.push_back(std::move(step));
    }
  }
  return steps;
}

/// Adds a survey that follows all of `steps`.
void appendSurvey(std::vector<Step>& steps, const Group& group, std::vector<Step> forecast) {
  std::vector<const Device*> devices;
  std::vector<std::string> members;
  for (const Assessment* member : group) {
    devices.push_back(&member->device());
    members.push_back(member->device().name);
  }
  Step survey =
      engineStep(verbs::kSurvey, nameOfSet(devices) + "/survey", "read it again and plan the rest");
  survey.estimate = std::chrono::seconds(4);
  setMembers(survey, members);
  std::set<std::string> targets(members.begin(), members.end());
  std::set<std::string> cuts;
  std::vector<std::string> erased;
  for (const auto& step : forecast) {
    targets.insert(step.targets.begin(), step.targets.end());
    cuts.insert(step.cuts.begin(), step.cuts.end());
    survey.disruption = std::max(survey.disruption, step.disruption);
    for (const auto& device : erasedBy(step)) addOnce(erased, device);
    if (step.owner != kEngine) continue;
    for (const auto& bundle : step.bundles) addOnce(survey.bundles, bundle);
  }
  setErased(survey, erased);
  survey.targets = {targets.begin(), targets.end()};
  survey.cuts = {cuts.begin(), cuts.end()};
  wireGates(forecast);
  survey.forecast = std::move(forecast);
  for (const auto& step : steps) addOnce(survey.afterEnd, step.id);
  steps.push_back(std::move(survey));
}

/// What a survey is expected to yield. A host that is still to be brought up takes another survey.
std::vector<Step> forecastOf(GroupPlan& plan, const Group& group, std::vector<DeviceChanges> rest,
                             const Site& site, const Providers& providers) {
  std::vector<DeviceChanges> first;
  for (std::size_t at = 0; at < group.size(); ++at) {
    if (!group[at]->locked || !group[at]->awaitsHost) continue;
    first.push_back(hostFirst(rest[at]));
    rest[at] = remainder(rest[at], first.back());
    // Whether a switch's power-on is rack-wide is known once the trays have been read.
    for (auto& one : first.back().changes) one.change.rackWide = false;
  }
  if (first.empty()) return planPart(plan, rest, true, site, providers);
  auto steps = planPart(plan, first, true, site, providers);
  appendSurvey(steps, group, planPart(plan, rest, true, site, providers));
  return steps;
}

/// A survey looks only once the devices that its group needs have had their turn.
std::vector<Step> outsideGates(const Group& group) {
  std::vector<Step> gates;
  std::set<std::string> outsiders;
  const auto add = [&](const Need& need) {
    if (!need.supply) {
      outsiders.insert(need.devices.begin(), need.devices.end());
    } else if (Step gate = gateStep(need); std::ranges::count(gates, gate.id, &Step::id) == 0) {
      gates.push_back(std::move(gate));
    }
  };
  for (const Assessment* member : group) {
    std::ranges::for_each(member->surveyNeeds, add);
    for (const auto* part : {&member->now, &member->later}) {
      for (const auto& one : part->changes) std::ranges::for_each(one.needs, add);
    }
  }
  for (const Assessment* member : group) outsiders.erase(member->device().name);
  if (!outsiders.empty()) gates.push_back(gateStep({{outsiders.begin(), outsiders.end()}, 0}));
  return gates;
}

}  // namespace

std::vector<Group> formGroups(const std::vector<Assessment>& assessments) {
  const auto planned = [](const Assessment& one) { return !one.obstacle && one.hasWork(); };
  std::set<std::string> wholeRacks;
  for (const auto& one : assessments) {
    if (planned(one) && wantsWholeRack(one)) wholeRacks.insert(one.device().scope());
  }
  std::vector<Group> groups;
  std::map<std::string, std::size_t> positions;
  for (const auto& one : assessments) {
    if (!planned(one)) continue;
    const Device& device = one.device();
    const bool whole = wholeRacks.contains(device.scope()) && isOnBusBar(device);
    const auto& name = whole ? device.scope() : unitOf(device);
    const auto [position, added] = positions.emplace(name, groups.size());
    if (added) groups.emplace_back();
    groups[position->second].push_back(&one);
  }
  return groups;
}

GroupPlan planGroup(const Group& group, const Site& site, const Providers& providers) {
  GroupPlan plan;
  std::vector<DeviceChanges> outright;
  if (std::ranges::none_of(group, &Assessment::deferred)) {
    for (const Assessment* member : group) outright.push_back(member->now);
    plan.steps = planPart(plan, outright, false, site, providers);
    return plan;
  }

  const auto before = changesBeforeSurvey(group);
  std::vector<DeviceChanges> rest;
  for (const Assessment* member : group) {
    const DeviceChanges& made = before.at(member);
    if (!made.changes.empty()) outright.push_back(made);
    rest.push_back(remainder(member->upperBound(), made));
  }
  plan.steps = planPart(plan, outright, false, site, providers);
  auto forecast = forecastOf(plan, group, std::move(rest), site, providers);
  std::ranges::move(outsideGates(group), std::back_inserter(plan.steps));
  for (const Assessment* member : group)
    std::ranges::copy(member->carried, std::back_inserter(plan.steps));
  appendSurvey(plan.steps, group, std::move(forecast));
  for (const Assessment* member : group) {
    for (const auto& step : member->carried) {
      // It may need verifying.
      for (const auto& bundle : step.bundles) addOnce(plan.steps.back().bundles, bundle);
    }
  }
  return plan;
}

void joinWave(std::vector<Step>& steps, int wave) {
  if (wave < 0) return;
  for (auto& step : steps) {
    if (isEngineStep(step, verbs::kSurvey)) {
      setWave(step, wave);
      joinWave(step.forecast, wave);
    } else if (isEngineStep(step, verbs::kOpenVisit) && step.visit.empty() &&
               !step.bundles.empty() && wave > 0) {
      step.afterEnd.push_back(waveId(wave));
    }
  }
}

}  // namespace rackform
