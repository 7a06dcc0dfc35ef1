#include "engine/workflows/reconcile.hpp"

#include "engine/base/digest.hpp"
#include "engine/base/names.hpp"
#include "engine/base/text.hpp"
#include "engine/plan/planner.hpp"
#include "engine/run/observe.hpp"
#include "engine/run/status_board.hpp"

namespace rackform {
namespace {

constexpr std::size_t kPlanIdBytes = 6;

/// A failure stays on show until the device has converged or an apply has tried it again.
void recordWhatWasSeen(const Plan& plan, const Environment& environment) {
  const auto leases = environment.store.foreignLeases();
  auto before = environment.store.statuses();
  const auto targets = plan.targets();
  Statuses statuses;
  for (const auto& [device, declaration] : plan.declarations) {
    if (leases.contains(environment.site.inventory.at(device).scope())) continue;
    const auto obstacle = plan.obstacles.find(device);
    DeviceStatus status =
        statusAfter(obstacle == plan.obstacles.end() ? Verdict{} : obstacle->second);
    if (obstacle == plan.obstacles.end() && targets.contains(device)) {
      if (before[device].phase == Phase::Failed && before[device].declaration == declaration)
        continue;
      status = {Phase::Pending, "it differs from its declaration", Remedy::Apply};
    }
    status.since = plan.createdAt;
    status.declaration = declaration;
    statuses.emplace(device, std::move(status));
  }
  environment.store.setStatuses(statuses);
}

}  // namespace

Plan planLive(const std::set<std::string>& devices, const Environment& environment) {
  Store& store = environment.store;
  // An apply that ends while the devices are being read makes what was read stale.
  auto leases = store.foreignLeases();
  const auto position = store.journalPosition();
  const auto sightings = observeAll(resourcesOf(environment.providers, devices, true),
                                    Provider::Depth::Declared, environment);
  leases.merge(store.foreignLeases());
  Plan plan = makePlan(sightings, environment.site, environment.providers,
                       {store.holds(), std::move(leases), store.openRecords(),
                        store.provenBundles(), store.leftInVisits(), environment.clock.now()});
  for (auto& [device, verdict] : plan.obstacles) verdict.reason = environment.safe(verdict.reason);
  plan.id = randomHex(kPlanIdBytes);
  plan.createdAt = environment.clock.now();
  plan.journalPosition = position;
  recordWhatWasSeen(plan, environment);
  return plan;
}

Plan planOffline(const std::set<std::string>& devices, const Site& site,
                 const Providers& providers) {
  std::vector<Sighting> sightings;
  for (auto& resource : resourcesOf(providers, devices, true)) {
    Observation assumed = providers.named(resource.owner).assumeFactory(resource);
    sightings.push_back({std::move(resource), std::move(assumed)});
  }
  Plan plan = makePlan(sightings, site, providers, {});
  plan.id = randomHex(kPlanIdBytes);
  plan.createdAt = wallTime();
  plan.offline = true;
  return plan;
}

void requireSameDeclarations(const Plan& plan, const Site& site) {
  std::vector<std::string> changed;
  for (const auto& device : plan.targets()) {
    const auto planned = plan.declarations.find(device);
    if (site.inventory.find(device) == nullptr ||
        (planned != plan.declarations.end() &&
         planned->second != declarationDigest(site, device))) {
      changed.push_back(device);
    }
  }
  if (changed.empty()) return;
  throw Error("since this plan was made, the site has changed what it asks of " +
              joined(foldNames(changed), ",") + "; plan again");
}

}  // namespace rackform
