#include "engine/workflows/floor/power_run.hpp"

#include <algorithm>

#include "engine/plan/planner.hpp"
#include "engine/run/status_board.hpp"
#include "engine/workflows/floor/holds.hpp"
#include "engine/workflows/floor/waits.hpp"

namespace rackform::floor {
namespace {

/// The statuses of a leased rack are its apply's to write.
void setOwnStatuses(Statuses statuses, const Environment& environment) {
  const auto leases = environment.store.foreignLeases();
  std::erase_if(statuses, [&](const auto& entry) {
    return leases.contains(environment.site.inventory.at(entry.first).scope());
  });
  for (auto& [device, status] : statuses) {
    status.since = environment.clock.now();
    status.declaration = declarationDigest(environment.site, device);
  }
  environment.store.setStatuses(statuses);
}

}  // namespace

void markAsSwitched(const Names& devices, const std::string& reason,
                    const Environment& environment) {
  auto before = environment.store.statuses();
  Statuses statuses;
  for (const auto& device : devices) {
    const Phase phase = before[device].phase;
    if (phase != Phase::Failed && phase != Phase::Blocked)
      statuses[device] = {Phase::Pending, reason, Remedy::Plan};
  }
  setOwnStatuses(std::move(statuses), environment);
}

void recordFailures(const RunResult& result, const Environment& environment) {
  Statuses statuses;
  for (const auto& [device, verdict] : result.troubles) {
    if (verdict.outcome >= Outcome::Unreachable) statuses[device] = statusAfter(verdict);
  }
  setOwnStatuses(std::move(statuses), environment);
}

PowerOutcome runPower(const Plan& plan, const PowerChoice& choice, const PowerRequest& request,
                      const Hold& hold, const Environment& environment,
                      const Execution& execution) {
  holdForPowerOff(namesOf(choice.stayOff), hold, environment.store);
  Names switched;
  for (const Devices* list : {&choice.down, &choice.auxCycled, &choice.up, &choice.unpowered})
    std::ranges::copy(namesOf(*list), std::back_inserter(switched));
  markAsSwitched(switched, "it has not been read since a power command", environment);

  const auto waiter = makeWaiter(environment);
  auto all = environment.providers.all();
  all.push_back(waiter.get());
  const Providers providers(std::move(all));
  PowerOutcome outcome{.run = execution(plan, environment.with(providers))};
  recordFailures(outcome.run, environment);
  if (request.action != PowerRequest::Action::On) return outcome;

  Names on = namesOf(choice.up);
  std::ranges::copy(namesOf(choice.already), std::back_inserter(on));
  std::erase_if(on, [&](const auto& device) { return outcome.run.troubles.contains(device); });
  outcome.released = liftPowerOffHolds(std::move(on), environment.store);
  return outcome;
}

}  // namespace rackform::floor
