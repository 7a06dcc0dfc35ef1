#include "engine/workflows/floor/errand.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "engine/base/digest.hpp"
#include "engine/plan/assessment.hpp"
#include "engine/plan/estimate.hpp"

namespace rackform::floor {
namespace {

bool isOn(const StepRecord& record, const std::string& device) {
  return std::ranges::count(record.step.targets, device) > 0;
}

Step carriedStep(const StepRecord& record) {
  Step step = record.step;
  step.carriedFrom = {record.run, step.id};
  step.id += "@" + record.run;
  step.after = step.afterEnd = {};
  step.inputs = {};
  step.visit = {};
  return step;
}

}  // namespace

std::optional<Verdict> whyTaken(const Device& device, const Scene& scene) {
  if (const auto lease = scene.leases.find(device.scope()); lease != scene.leases.end())
    return leasedVerdict(lease->first, lease->second);
  for (const auto& record : scene.openRecords) {
    if (!record.step.cancellable || !isOn(record, device.name)) continue;
    return Verdict{Outcome::Blocked,
                   fmt::format("a run that was killed has left '{}' on it; hold it, and an apply "
                               "ends that",
                               record.step.summary),
                   Remedy::Apply};
  }
  return std::nullopt;
}

std::optional<Verdict> whyNotNow(const Device& device, const Scene& scene,
                                 const Inventory& inventory) {
  Devices parts = dpusOf(device, inventory);
  parts.insert(parts.begin(), &device);
  for (const Device* part : parts) {
    const auto sight = scene.sights.find(part->name);
    if (sight == scene.sights.end() || sight->second.flash.empty()) continue;
    return Verdict{Outcome::Blocked,
                   fmt::format("{} is flashing ({}); let it end",
                               part == &device ? "it" : part->name, sight->second.flash)};
  }
  return std::nullopt;
}

bool hasOpenWrite(const Device& device, const Scene& scene) {
  return std::ranges::any_of(scene.openRecords,
                             [&](const StepRecord& record) { return isOn(record, device.name); });
}

void finishPlan(Plan& plan, const Scene& scene) {
  constexpr std::size_t kIdBytes = 6;
  for (auto& step : plan.steps) step.authority = Step::Authority::Operator;
  std::vector<Step> carried;
  for (const auto& record : scene.openRecords) {
    Step open = carriedStep(record);
    bool awaited = false;
    for (auto& step : plan.steps) {
      if (!step.writes || !isOn(record, step.targets.front())) continue;
      step.afterEnd.push_back(open.id);
      awaited = true;
    }
    if (!awaited) continue;
    plan.notices.push_back(
        {open.targets.front(),
         "first, what an earlier run began is seen to its end: " + open.summary});
    carried.push_back(std::move(open));
  }
  std::ranges::move(carried, std::back_inserter(plan.steps));
  plan.id = randomHex(kIdBytes);
  plan.createdAt = scene.now;
  plan.journalPosition = scene.journalPosition;
  plan.estimate = estimateTimeLeft(Schedule(plan), Time{});
}

Plan planBmcReset(const Devices& devices, const Scene& scene, const Site& site,
                  const Providers& providers) {
  Plan plan;
  for (const Device* device : devices) {
    const auto& name = device->name;
    auto obstacle = whyTaken(*device, scene);
    if (!obstacle) obstacle = scene.of(*device).unread;
    if (!obstacle) obstacle = whyNotNow(*device, scene, site.inventory);
    const auto* power = providers.capability<PowerControl>(name);
    if (obstacle || power == nullptr) {
      plan.obstacles[name] = obstacle.value_or(Verdict{Outcome::Blocked, "its BMC has no reset"});
      continue;
    }
    std::ranges::move(power->activate(name, Activation::BmcRestart, std::nullopt, name),
                      std::back_inserter(plan.steps));
  }
  finishPlan(plan, scene);
  return plan;
}

Plan planLocate(const Devices& devices, bool lit, const Scene& scene, const Providers& providers) {
  Plan plan;
  for (const Device* device : devices) {
    const auto& name = device->name;
    auto obstacle = whyTaken(*device, scene);
    if (!obstacle) obstacle = scene.of(*device).unread;
    const auto* controls = providers.capability<Controls>(name);
    if (obstacle || controls == nullptr) {
      plan.obstacles[name] = obstacle.value_or(Verdict{Outcome::Blocked, "it has no light"});
      continue;
    }
    plan.steps.push_back(controls->locate(name, lit, name + "/locate"));
  }
  finishPlan(plan, scene);
  return plan;
}

}  // namespace rackform::floor
