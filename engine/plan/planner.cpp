#include "engine/plan/planner.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "engine/base/digest.hpp"
#include "engine/plan/engine_steps.hpp"
#include "engine/plan/estimate.hpp"
#include "engine/plan/group.hpp"
#include "engine/plan/late_switches.hpp"
#include "engine/plan/supply.hpp"
#include "engine/plan/waves.hpp"

namespace rackform {
namespace {

/// Its survey, or else what closes its visits.
std::vector<std::string> lastStepsOf(const GroupPlan& part) {
  std::vector<std::string> ids{part.steps.back().id};
  if (isEngineStep(part.steps.back(), verbs::kSurvey)) return ids;
  for (const auto& step : part.steps) {
    if (isEngineStep(step, verbs::kCloseVisit) && step.id != ids.front()) ids.push_back(step.id);
  }
  return ids;
}

/// One gate for each wave from 1 on, which opens when the wave before it has ended.
void addWaveGates(Plan& plan, std::map<int, std::vector<std::string>> lastSteps) {
  const int waves = lastSteps.empty() ? 0 : lastSteps.rbegin()->first;
  for (int wave = 1; wave <= waves; ++wave) {
    Step gate = engineStep(verbs::kGate, waveId(wave), fmt::format("begin wave {}", wave));
    gate.afterEnd = std::move(lastSteps[wave - 1]);
    if (wave > 1) gate.afterEnd.push_back(waveId(wave - 1));
    plan.steps.push_back(std::move(gate));
  }
}

/// Fills in which members wait for which, from the gates in their steps.
void addWaveNeeds(std::vector<WaveMember>& members, const std::vector<Group>& groups,
                  const std::vector<GroupPlan>& parts) {
  std::map<std::string_view, std::size_t> positions;
  for (std::size_t at = 0; at < groups.size(); ++at) {
    for (const Assessment* one : groups[at]) positions.emplace(one->device().name, at);
  }
  for (std::size_t at = 0; at < parts.size(); ++at) {
    for (const auto& step : parts[at].steps) {
      if (!isEngineStep(step, verbs::kGate) || isSupplyGate(step)) continue;
      for (const auto& device : needOf(step).devices) {
        const auto found = positions.find(device);
        if (found != positions.end() && found->second != at)
          members[at].needs.push_back(found->second);
      }
    }
  }
}

/// The visits that an earlier run left half done hold no budget now, and their canary has not been
/// judged. So they go first, and every other visit waits for their end.
void putResumedFirst(Plan& plan, std::vector<GroupPlan>& parts, std::vector<WaveMember>& members,
                     const std::set<std::string>& leftInVisits, const Inventory& inventory) {
  Step gate = engineStep(verbs::kGate, "resume", "finish what an earlier run left half done");
  const auto wasLeft = [&](const Step& step) {
    return std::ranges::any_of(step.targets,
                               [&](const auto& name) { return leftInVisits.contains(name); });
  };
  for (std::size_t at = 0; at < parts.size() && !leftInVisits.empty(); ++at) {
    GroupPlan& part = parts[at];
    const bool carries = std::ranges::any_of(
        part.steps, [](const Step& step) { return step.carriedFrom.has_value(); });
    if ((part.visit.devices.empty() && !carries) || !members[at].needs.empty() ||
        std::ranges::none_of(part.steps, wasLeft)) {
      continue;
    }
    members[at].resumed = part.visit.resumed = true;
    std::ranges::copy(lastStepsOf(part), std::back_inserter(gate.afterEnd));
    for (auto& step : part.steps) {
      if (step.carriedFrom) step.bundles = part.bundles;
    }
  }
  if (gate.afterEnd.empty()) return;
  for (auto& part : parts) {
    if (part.visit.resumed || part.visit.devices.empty()) continue;
    for (auto& step : part.steps) {
      // What is resumed may be waiting to hear that a shelf runs.
      const bool survey =
          isEngineStep(step, verbs::kSurvey) && !isSupplier(inventory.at(step.targets.front()));
      if (survey || isEngineStep(step, verbs::kOpenVisit)) step.afterEnd.push_back(gate.id);
    }
  }
  plan.steps.push_back(std::move(gate));
}

void addGroups(Plan& plan, std::vector<Assessment> assessments, const Site& site,
               const Providers& providers, const Circumstances& circumstances) {
  const auto groups = formGroups(assessments);
  std::vector<GroupPlan> parts;
  std::vector<WaveMember> members;
  std::size_t steps = 0;
  for (const auto& group : groups) {
    const GroupPlan& part = parts.emplace_back(planGroup(group, site, providers));
    const Device& first = group.front()->device();
    const bool wholeRack = std::ranges::any_of(
        group, [&](const Assessment* member) { return unitOf(member->device()) != unitOf(first); });
    members.push_back({.scope = first.scope(), .bundles = part.bundles, .wholeRack = wholeRack});
    steps += part.steps.size();
    // Changes take as much memory as their steps, so a large site does not keep both.
    for (const Assessment* member : group) {
      Assessment& planned = assessments[static_cast<std::size_t>(member - assessments.data())];
      planned = {.now = {.device = planned.now.device}};
    }
  }
  addWaveNeeds(members, groups, parts);
  putResumedFirst(plan, parts, members, circumstances.leftInVisits, site.inventory);
  const auto waves = assignWaves(members, site.rollout, plan.rollout);

  plan.steps.reserve(steps + groups.size());
  std::map<int, std::vector<std::string>> lastSteps;
  for (std::size_t at = 0; at < parts.size(); ++at) {
    GroupPlan part = std::move(parts[at]);
    part.visit.wave = waves[at];
    joinWave(part.steps, waves[at]);
    if (waves[at] >= 0)
      std::ranges::copy(lastStepsOf(part), std::back_inserter(lastSteps[waves[at]]));
    if (!part.visit.devices.empty()) plan.visits.push_back(std::move(part.visit));
    std::ranges::move(part.changes, std::back_inserter(plan.changes));
    std::ranges::move(part.steps, std::back_inserter(plan.steps));
  }
  addWaveGates(plan, std::move(lastSteps));
  wireGates(plan.steps);
}

void leaveAlone(Plan& plan, const DeviceChanges& device, const Verdict& obstacle) {
  plan.obstacles.emplace(device.device->name, obstacle);
  for (const auto& one : device.changes) {
    for (const auto& field : one.change.fields)
      plan.withheld.push_back({device.device->name, field});
  }
}

}  // namespace

void requireConsent(const Plan& plan, const std::set<std::string>& eraseConsent) {
  std::vector<std::string> unnamed;
  for (const auto& step : plan.steps) {
    for (const auto& device : erasedBy(step)) {
      if (!eraseConsent.contains(device)) unnamed.push_back(device);
    }
  }
  if (unnamed.empty()) return;
  throw Error(fmt::format("this plan erases {}, which needs consent that names it: --allow-erase",
                          joined(foldNames(unnamed), ",")));
}

Plan makePlan(const std::vector<Sighting>& sightings, const Site& site, const Providers& providers,
              const Circumstances& circumstances) {
  Plan plan;
  plan.supplying = circumstances.supplying;
  plan.rollout = {site.rollout.canary, site.rollout.failureLimit, circumstances.provenBundles};
  auto assessments = assess(sightings, site, providers, circumstances, false);
  for (const auto& one : assessments) {
    const auto& name = one.device().name;
    plan.declarations.emplace(name, declarationDigest(site, name));
    if (one.obstacle) leaveAlone(plan, one.now, *one.obstacle);
    for (const auto& notice : one.notices) plan.notices.push_back({name, notice});
    for (const auto& step : one.carried) {
      if (one.obstacle) break;
      plan.notices.push_back({name, "an earlier run left this open: " + step.summary});
    }
  }
  for (const auto& [resource, seen] : sightings) {
    if (seen.facts.leak.empty()) continue;
    plan.leaks[resource.device] = seen.facts.leak;
    if (seen.facts.power != Power::Off) plan.leakingAndOn.insert(resource.device);
  }
  addGroups(plan, std::move(assessments), site, providers, circumstances);
  requireConsent(plan, circumstances.eraseConsent);
  plan.estimate = estimateTimeLeft(Schedule(plan), Time{});
  return plan;
}

std::vector<Step> planSurvey(const Step& survey, const std::vector<Sighting>& sightings,
                             const Site& site, const Providers& providers,
                             std::set<std::string> owedBoot) {
  const auto erased = erasedBy(survey);
  const Circumstances circumstances{.eraseConsent = {erased.begin(), erased.end()},
                                    .owedBoot = std::move(owedBoot)};
  auto assessments = assess(sightings, site, providers, circumstances, true);
  const bool lastChance = surveysLeftAfter(survey) <= 0;
  std::vector<Step> steps;
  for (auto& one : assessments) {
    if (one.deferred && lastChance && !one.obstacle) {
      one.obstacle = {Outcome::Failed, "it still cannot be read", Remedy::Plan};
    }
    if (one.obstacle) steps.push_back(obstacleStep(one.device().name, *one.obstacle));
  }
  for (const auto& sighting : sightings) {
    if (isSupplying(sighting, site, providers))
      steps.push_back(suppliesStep(sighting.resource.device));
  }
  for (const auto& group : formGroups(assessments)) {
    std::ranges::move(planGroup(group, site, providers).steps, std::back_inserter(steps));
  }
  if (!survey.visit.empty()) fitIntoVisit(steps, membersOf(survey));
  joinWave(steps, waveOf(survey));
  wireGates(steps);
  return steps;
}

std::string declarationDigest(const Site& site, const std::string& device) {
  std::string text;
  for (const auto& setting : site.settingsOf(device)) {
    text.append(setting.path).append(1, '\0').append(setting.value).append(1, '\0');
  }
  return sha256(text).substr(0, 16);
}

}  // namespace rackform
