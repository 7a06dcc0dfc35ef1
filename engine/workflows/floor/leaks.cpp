#include "engine/workflows/floor/leaks.hpp"

#include "engine/base/digest.hpp"
#include "engine/base/text.hpp"
#include "engine/plan/assessment.hpp"

namespace rackform::floor {

Leaks leaksIn(const Scene& scene) {
  Leaks leaks;
  for (const auto& [device, sight] : scene.sights) {
    if (!sight.facts.leak.empty()) leaks[device] = {sight.facts.leak, !sight.is(Power::Off)};
  }
  return leaks;
}

Leaks leaksIn(const Plan& plan) {
  Leaks leaks;
  for (const auto& [device, detectors] : plan.leaks)
    leaks[device] = {detectors, plan.leakingAndOn.contains(device)};
  return leaks;
}

Leaks readLeaksAgain(const Plan& plan, const Environment& environment) {
  Devices guarded;
  for (const auto& device : environment.site.inventory.devices()) {
    if (device.lifecycle == Lifecycle::Active && plan.declarations.contains(device.name) &&
        environment.site.machines.at(device.name).powerOffOnLeak == true) {
      guarded.push_back(&device);
    }
  }
  return guarded.empty() ? Leaks{} : leaksIn(look(guarded, environment));
}

void addLeakTroubles(RunResult& result, const Leaks& leaks, const LeakResponse& response,
                     Store& store) {
  for (const auto& [device, hold] : store.holds()) {
    if (leaks.contains(device) && result.troubles[device].outcome < Outcome::Quarantined)
      result.troubles[device] = heldVerdict(hold);
  }
  for (const auto& [device, verdict] : response.failed)
    result.troubles[device] = {Outcome::Failed, verdict.reason, verdict.remedy};
}

Devices suspectedOfLeaks(const RunResult& result, const Inventory& inventory) {
  Devices suspects;
  for (const auto& [device, verdict] : result.troubles) {
    const Device* suspect = inventory.find(device);  // A saved plan may name one that is gone.
    if (suspect != nullptr && lowercase(verdict.reason).find("leak") != std::string::npos)
      suspects.push_back(suspect);
  }
  return suspects;
}

Names withWhatItCools(const Device& unit, const Inventory& inventory) {
  Devices devices{&unit};
  for (const Rack* rack : racksOf({&unit}, inventory)) {
    const auto [units, minimum] = coolingOf(*rack, inventory);
    if (units.size() > minimum) continue;
    const Devices trays = activeIn(*rack, {Role::Compute, Role::Switch}, inventory);
    devices.insert(devices.end(), trays.begin(), trays.end());
  }
  return namesOf(devices);
}

LeakResponse containLeaks(const Leaks& leaks, bool asked, const Environment& environment,
                          const Execution& execution) {
  constexpr std::size_t kIdBytes = 6;
  const Time now = environment.clock.now();
  LeakResponse response;
  Plan plan{.id = randomHex(kIdBytes), .createdAt = now};
  for (const auto& [name, leak] : leaks) {
    if (holdForLeak(name, environment.safe(leak.detectors), environment.store, now))
      response.held.push_back(name);
    if (!leak.on) continue;
    auto stop = emergencyStop(environment.site.inventory.at(name), environment.providers);
    if (stop && (asked || environment.site.machines.at(name).powerOffOnLeak == true)) {
      plan.steps.push_back(std::move(*stop));
    } else {
      response.leftOn.push_back(name);
    }
  }
  if (plan.steps.empty()) return response;

  plan.journalPosition = environment.store.journalPosition();
  response.failed = execution(plan, environment).troubles;
  for (const auto& device : plan.targets()) {
    if (!response.failed.contains(device)) response.poweredOff.push_back(device);
  }
  markAsSwitched(response.poweredOff, "it was powered off for a leak", environment);
  return response;
}

}  // namespace rackform::floor
