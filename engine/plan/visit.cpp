#include "engine/plan/visit.hpp"

#include <algorithm>
#include <set>

#include "engine/plan/bundles.hpp"
#include "engine/plan/engine_steps.hpp"
#include "engine/plan/rounds.hpp"
#include "engine/plan/supply.hpp"

namespace rackform {
namespace {

std::vector<Claim> budgetClaims(const std::vector<const Device*>& disturbed,
                                const RolloutPolicy& policy) {
  std::vector<Claim> claims;
  if (policy.budgetTrays) {
    const auto hosts = std::ranges::count_if(disturbed, [](const Device* device) {
      return device->role == Role::Compute || device->role == Role::Server;
    });
    claims.push_back({.pool = "the budget of trays",
                      .capacity = *policy.budgetTrays,
                      .amount = static_cast<int>(hosts),
                      .span = Claim::Span::Visit});
  }
  if (policy.budgetRacks && !disturbed.front()->rack.empty()) {
    claims.push_back({.pool = "the budget of racks",
                      .capacity = *policy.budgetRacks,
                      .span = Claim::Span::Visit,
                      .sharedBy = disturbed.front()->rack});
  }
  return claims;
}

/// A provider's claim that spans the visit is the opening step's to take.
void takeOverVisitClaims(Step& open, std::vector<Step>& inside) {
  const auto spansVisit = [](const Claim& claim) { return claim.span == Claim::Span::Visit; };
  for (auto& step : inside) {
    std::ranges::copy_if(step.claims, std::back_inserter(open.claims), spansVisit);
    std::erase_if(step.claims, spansVisit);
  }
}

/// Drains every device before any change, and releases each once its own changes have succeeded.
void wrapInDrains(std::vector<Step>& steps, const std::vector<const Device*>& disturbed,
                  const Providers& providers) {
  const auto changes = steps.size();
  for (const Device* device : disturbed) {
    const auto* scheduler = providers.capability<WorkScheduler>(device->name);
    if (scheduler == nullptr) continue;
    Step drain = scheduler->drain(device->name);
    Step release = scheduler->release(device->name);
    drain.drains = release.releases = true;
    release.after.push_back(drain.id);
    for (std::size_t at = 0; at < changes; ++at) {
      if (steps[at].owner == kEngine && !isEngineStep(steps[at], verbs::kSurvey)) continue;
      steps[at].after.push_back(drain.id);
      const bool own = std::ranges::count(steps[at].targets, device->name) > 0;
      (own ? release.after : release.afterEnd).push_back(steps[at].id);
    }
    steps.push_back(std::move(drain));
    steps.push_back(std::move(release));
  }
}

Step openingStep(const std::string& name, const std::vector<DeviceChanges>& devices,
                 const std::vector<Step>& inside) {
  Step open = engineStep(verbs::kOpenVisit, name + "/open", "begin the visit to " + name);
  std::set<std::string> targets;
  for (const auto& step : inside) {
    targets.insert(step.targets.begin(), step.targets.end());
    open.disruption = std::max(open.disruption, step.disruption);
  }
  std::set<std::string> bundles;
  bool flashes = false;
  for (const auto& device : devices) {
    for (const auto& one : device.changes) {
      if (one.change.bundle.empty()) continue;
      bundles.insert(one.change.bundle);
      flashes = flashes || rollsOutFirmware(one.change);
    }
  }
  if (!bundles.empty() && !flashes) setSparesCanary(open);
  open.targets = {targets.begin(), targets.end()};
  open.bundles = {bundles.begin(), bundles.end()};
  return open;
}

/// Whether none of a visit's changes can be made unless the gate passes.
bool allBehind(const Step& gate, const std::vector<Step>& inside) {
  std::set<std::string> behind{gate.id};
  for (const auto& step : inside) {
    if (step.drains || step.releases || step.owner == kEngine) continue;
    if (std::ranges::none_of(step.after, [&](const auto& id) { return behind.contains(id); })) {
      return false;
    }
    behind.insert(step.id);
  }
  return true;
}

/// A visit must not hold its budget while it waits for devices that may need that budget, nor
/// drain for changes that cannot be made. Adds to `steps` the gate that this may take.
void waitForOutsiders(Step& open, std::vector<Step>& steps, const std::vector<Step>& inside,
                      const std::vector<const Device*>& disturbed) {
  std::set<std::string> seen;
  std::set<std::string> awaited;
  for (const auto& gate : steps) {
    if (!isEngineStep(gate, verbs::kGate) || !seen.insert(gate.id).second) continue;
    auto outsiders = needOf(gate).devices;
    const auto insiders = std::erase_if(outsiders, [&](const std::string& name) {
      return std::ranges::count(disturbed, name, &Device::name) > 0;
    });
    if (insiders > 0) {
      awaited.insert(outsiders.begin(), outsiders.end());
    } else {
      (allBehind(gate, inside) ? open.after : open.afterEnd).push_back(gate.id);
    }
  }
  if (awaited.empty()) return;
  open.afterEnd.push_back(steps.emplace_back(gateStep({{awaited.begin(), awaited.end()}, 0})).id);
}

/// Puts the steps between `open` and a closing step. Those of an inner visit stay in theirs.
std::vector<Step> enclose(const std::string& name, Step open, std::vector<Step> inside) {
  Step close = engineStep(verbs::kCloseVisit, name + "/close", "end the visit to " + name);
  close.visit = open.id;
  close.bundles = open.bundles;
  std::set<std::string> insiders;
  for (auto& step : inside) {
    const bool follows = std::ranges::any_of(
        step.after, [&](const std::string& id) { return insiders.contains(id); });
    if (step.visit.empty()) {
      if (!follows) step.after.push_back(open.id);
      step.visit = open.id;
    }
    insiders.insert(step.id);
    close.afterEnd.push_back(step.id);
  }
  inside.insert(inside.begin(), std::move(open));
  inside.push_back(std::move(close));
  return inside;
}

/// Those that the device waits for and that roll out one of `bundles`.
std::vector<std::string> awaitedWithSame(const std::vector<std::string>& bundles,
                                         const DeviceChanges& device,
                                         const std::vector<DeviceChanges>& devices) {
  std::vector<std::string> names;
  for (const auto& other : devices) {
    const auto& name = other.device->name;
    const bool awaited = std::ranges::count(device.beforeLastBoot, name) > 0 ||
                         std::ranges::count(device.beforeAuxCycle, name) > 0;
    if (awaited && std::ranges::any_of(other.changes, [&](const NeedyChange& one) {
          return std::ranges::count(bundles, one.change.bundle) > 0;
        })) {
      names.push_back(name);
    }
  }
  return names;
}

bool getsFirmware(const DeviceChanges& device) {
  return std::ranges::any_of(device.changes, rollsOutFirmware, &NeedyChange::change);
}

/// In a visit to many, each device still takes its own turn at a bundle, so that one is the canary.
std::vector<Step> takeOwnTurn(const DeviceChanges& device,
                              const std::vector<DeviceChanges>& devices, std::vector<Step> steps,
                              std::vector<Step>& gates) {
  const std::string name = device.device->name + "/turn";
  Step open = openingStep(name, {device}, steps);
  if (open.bundles.empty() || steps.empty()) return steps;
  // A turn for its settings alone would add a canary to those of the others' firmware.
  if (std::ranges::all_of(open.bundles, isSettings) && std::ranges::any_of(devices, getsFirmware))
    return steps;
  // As the canary, it would wait for devices that wait for the canary.
  if (auto first = awaitedWithSame(open.bundles, device, devices); !first.empty())
    open.afterEnd.push_back(gates.emplace_back(gateStep({std::move(first), 0})).id);
  open.summary = "begin with " + device.device->name;
  steps = enclose(name, std::move(open), std::move(steps));
  steps.back().summary = "end with " + device.device->name;
  return steps;
}

}  // namespace

bool disturbs(const Change& change) {
  return change.disturbs || change.rackWide || !change.bundle.empty() ||
         change.activation != Activation::None;
}

bool bootsHost(const Change& change) {
  return change.activation >= Activation::Reboot ||
         (change.write && (change.write->boots || change.leavesHost == Power::On));
}

bool bootsHost(const DeviceChanges& device) {
  return std::ranges::any_of(device.changes, [](const auto& one) { return bootsHost(one.change); });
}

bool isRackWide(const std::vector<DeviceChanges>& devices) {
  return std::ranges::any_of(devices, [](const DeviceChanges& device) {
    return std::ranges::any_of(device.changes, [](const auto& one) { return one.change.rackWide; });
  });
}

const std::string& unitOf(const Device& device) {
  return device.parent.empty() ? device.name : device.parent;
}

const std::string& nameOfSet(const std::vector<const Device*>& devices) {
  const Device& first = *devices.front();
  if (devices.size() == 1) return first.name;
  const bool oneUnit = std::ranges::all_of(
      devices, [&](const Device* device) { return unitOf(*device) == unitOf(first); });
  return oneUnit ? unitOf(first) : first.scope();
}

std::vector<const Device*> disturbedBy(const std::vector<DeviceChanges>& devices,
                                       const Inventory& inventory) {
  std::vector<const Device*> disturbed;
  const std::string& rack = devices.front().device->rack;
  if (isRackWide(devices) && !rack.empty()) {
    for (const auto role : {Role::Compute, Role::Dpu, Role::Switch}) {
      for (const Device* device : inventory.devicesIn(rack, role)) {
        if (device->lifecycle == Lifecycle::Active) disturbed.push_back(device);
      }
    }
  }
  for (const auto& device : devices) {
    if (std::ranges::count(disturbed, device.device) == 0) disturbed.push_back(device.device);
  }
  return disturbed;
}

std::vector<Step> planVisit(const std::vector<DeviceChanges>& devices, const Site& site,
                            const Providers& providers) {
  std::vector<Step> steps;
  std::vector<Step> lateGates;
  std::vector<Step> inside;
  const bool many = devices.size() > 1;
  for (const auto& device : devices) {
    DeviceSteps planned = planRounds(device, providers);
    if (many)
      planned.disturbing = takeOwnTurn(device, devices, std::move(planned.disturbing), lateGates);
    std::ranges::move(planned.gates, std::back_inserter(steps));
    std::ranges::move(planned.lateGates, std::back_inserter(lateGates));
    std::ranges::move(planned.quiet, std::back_inserter(steps));
    std::ranges::move(planned.disturbing, std::back_inserter(inside));
  }
  if (inside.empty()) {
    steps.insert(steps.begin(), lateGates.begin(), lateGates.end());
    return steps;
  }

  const auto disturbed = disturbedBy(devices, site.inventory);
  const auto& name = nameOfSet(disturbed);
  wrapInDrains(inside, disturbed, providers);
  Step open = openingStep(name, devices, inside);
  open.claims = budgetClaims(disturbed, site.rollout);
  takeOverVisitClaims(open, inside);
  if (many) setHasTurns(open);
  waitForOutsiders(open, steps, inside, disturbed);
  std::ranges::move(lateGates, std::back_inserter(steps));
  std::ranges::move(enclose(name, std::move(open), std::move(inside)), std::back_inserter(steps));
  return steps;
}

}  // namespace rackform
