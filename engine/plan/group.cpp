#include "engine/plan/group.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "engine/plan/engine_steps.hpp"

namespace rackform {
namespace {

bool hasChange(const DeviceChanges& device, const std::string& key) {
  return std::ranges::any_of(device.changes,
                             [&](const NeedyChange& one) { return one.change.key == key; });
}

bool wantsWholeRack(const Assessment& device) {
  const auto rackWide = [](const NeedyChange& one) { return one.change.rackWide; };
  return std::ranges::any_of(device.now.changes, rackWide) ||
         std::ranges::any_of(device.later.changes, rackWide);
}

/// All that may be left to do once the changes in `made` are.
DeviceChanges remainder(const Assessment& device, const DeviceChanges& made) {
  DeviceChanges rest{.device = device.now.device, .host = device.now.host};
  for (const auto* source : {&device.now, &device.later}) {
    for (const auto& one : source->changes) {
      if (hasChange(made, one.change.key) || hasChange(rest, one.change.key)) continue;
      rest.changes.push_back(one);
    }
  }
  return rest;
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
    if (!member->deferred || !member->carried.empty()) continue;
    std::set<const Assessment*> needed;
    addNeededMembers(member->enabling, group, needed);
    if (std::ranges::any_of(needed, &Assessment::deferred)) continue;
    before[member] = member->enabling;
    for (const Assessment* other : needed) before[other] = other->now;
  }
  return before;
}

/// Plans one visit, and adds what it changes and disturbs to `plan`.
std::vector<Step> planPart(GroupPlan& plan, const std::vector<DeviceChanges>& devices,
                           bool deferred, const Site& site, const Providers& providers) {
  for (const auto& device : devices) {
    for (const auto& one : device.changes) {
      for (const auto& field : one.change.fields) {
        plan.changes.push_back({device.device->name, field, deferred});
      }
    }
  }
  auto steps = planVisit(devices, site, providers);
  for (const auto& step : steps) {
    if (!isEngineStep(step, verbs::kOpenVisit)) continue;
    std::ranges::copy(step.bundles, std::back_inserter(plan.bundles));
    plan.visit.disruption = std::max(plan.visit.disruption, step.disruption);
    plan.visit.devices.clear();
    for (const Device* device : disturbedBy(devices, site.inventory)) {
      plan.visit.devices.push_back(device->name);
    }
  }
  return steps;
}

Step surveyStep(const Group& group, std::vector<Step> forecast) {
  const Device& first = group.front()->device();
  Step survey =
      engineStep(verbs::kSurvey, (group.size() > 1 ? first.scope() : first.name) + "/survey",
                 "read it again and plan the rest");
  survey.estimate = std::chrono::seconds(4);
  std::vector<std::string> members;
  for (const Assessment* member : group) members.push_back(member->device().name);
  setMembers(survey, members);
  std::set<std::string> targets(members.begin(), members.end());
  std::set<std::string> cuts;
  for (const auto& step : forecast) {
    targets.insert(step.targets.begin(), step.targets.end());
    cuts.insert(step.cuts.begin(), step.cuts.end());
    survey.disruption = std::max(survey.disruption, step.disruption);
    survey.erases = survey.erases || step.erases;
    if (isEngineStep(step, verbs::kOpenVisit)) survey.bundles = step.bundles;
  }
  survey.targets = {targets.begin(), targets.end()};
  survey.cuts = {cuts.begin(), cuts.end()};
  wireGates(forecast);
  survey.forecast = std::move(forecast);
  return survey;
}

/// A survey looks only once the devices that its group needs have had their turn.
std::vector<Step> outsideGates(const Group& group, const Step& survey) {
  std::set<std::string> outsiders;
  for (const Assessment* member : group) {
    for (const auto& need : member->surveyNeeds) {
      outsiders.insert(need.devices.begin(), need.devices.end());
    }
    for (const auto& one : member->now.changes) {
      for (const auto& need : one.needs) outsiders.insert(need.devices.begin(), need.devices.end());
    }
  }
  for (const auto& target : survey.targets) outsiders.erase(target);
  if (outsiders.empty()) return {};
  return {gateStep({{outsiders.begin(), outsiders.end()}, 0})};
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
    const auto& name = wholeRacks.contains(device.scope()) ? device.scope() : device.name;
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
    rest.push_back(remainder(*member, made));
  }
  plan.steps = planPart(plan, outright, false, site, providers);
  Step survey = surveyStep(group, planPart(plan, rest, true, site, providers));
  std::ranges::move(outsideGates(group, survey), std::back_inserter(plan.steps));
  for (const Assessment* member : group) {
    std::ranges::copy(member->carried, std::back_inserter(plan.steps));
    for (const auto& step : member->carried) {
      std::ranges::copy(step.bundles,
                        std::back_inserter(survey.bundles));  // It may need verifying.
    }
  }
  for (const auto& step : plan.steps) survey.afterEnd.push_back(step.id);
  plan.steps.push_back(std::move(survey));
  return plan;
}

void joinWave(std::vector<Step>& steps, int wave) {
  if (wave < 0) return;
  for (auto& step : steps) {
    if (isEngineStep(step, verbs::kSurvey)) {
      setWave(step, wave);
      joinWave(step.forecast, wave);
    } else if (isEngineStep(step, verbs::kOpenVisit) && !step.bundles.empty() && wave > 0) {
      step.afterEnd.push_back(waveId(wave));
    }
  }
}

}  // namespace rackform
