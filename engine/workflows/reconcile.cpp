#include "engine/workflows/reconcile.hpp"

#include <algorithm>

#include "engine/base/digest.hpp"
#include "engine/base/names.hpp"
#include "engine/base/text.hpp"
#include "engine/plan/estimate.hpp"
#include "engine/plan/planner.hpp"
#include "engine/plan/supply.hpp"
#include "engine/run/boots.hpp"
#include "engine/run/observe.hpp"
#include "engine/run/status_board.hpp"
#include "engine/workflows/burn_in/acceptance.hpp"
#include "engine/workflows/burn_in/planning.hpp"
#include "engine/workflows/burn_in/steps.hpp"
#include "engine/workflows/floor/punch_list.hpp"
#include "engine/workflows/nvlink/planning.hpp"

namespace rackform {
namespace {

constexpr std::size_t kPlanIdBytes = 6;

/// A failure stays on show until the device has converged or an apply has tried it again.
void recordWhatWasSeen(const Plan& plan, const std::set<std::string>& differing,
                       const Environment& environment) {
  const auto leases = environment.store.foreignLeases();
  auto before = environment.store.statuses();
  Statuses statuses;
  for (const auto& [device, declaration] : plan.declarations) {
    if (leases.contains(environment.site.inventory.at(device).scope())) continue;
    const auto obstacle = plan.obstacles.find(device);
    DeviceStatus status =
        statusAfter(obstacle == plan.obstacles.end() ? Verdict{} : obstacle->second);
    const bool pending = obstacle == plan.obstacles.end() && differing.contains(device);
    // The want of consent is this plan's, and no news of the device.
    if ((pending || status.remedy == Remedy::Erase) && before[device].phase == Phase::Failed &&
        before[device].declaration == declaration) {
      continue;
    }
    if (pending) status = {Phase::Pending, "it differs from its declaration", Remedy::Apply};
    status.since = plan.createdAt;
    status.declaration = declaration;
    statuses.emplace(device, std::move(status));
  }
  environment.store.setStatuses(statuses);
}

void estimateAgain(Plan& plan) {
  plan.estimate = estimateTimeLeft(Schedule(plan), Time{});
}

/// What the devices show, and the plan of their changes.
struct Reading {
  std::vector<Sighting> sightings;
  std::map<std::string, Lease> leases;
  std::vector<StepRecord> openJobs;  // Burn-in's, which span devices.
  Plan plan;
};

/// The shelves and cooling units that run. Those that are not among the sightings are read only if
/// a device that they serve is not on, or may be on its way down, and are never changed.
std::set<std::string> findSupplying(const std::vector<Sighting>& sightings,
                                    const std::vector<StepRecord>& openWrites,
                                    const Environment& environment) {
  const Site& site = environment.site;
  std::set<std::string> others;
  std::set<std::string> inMidWrite;
  for (const auto& record : openWrites)
    inMidWrite.insert(record.step.targets.begin(), record.step.targets.end());
  for (const auto& [resource, seen] : sightings) {
    if (resource.hosted || (seen.facts.power == Power::On && !inMidWrite.contains(resource.device)))
      continue;
    for (const auto& need : suppliesOf(site.inventory.at(resource.device), site))
      others.insert(need.devices.begin(), need.devices.end());
  }
  for (const auto& sighting : sightings) others.erase(sighting.resource.device);
  const auto bystanders = others.empty()
                              ? std::vector<Sighting>{}
                              : observeAll(resourcesOf(environment.providers, others, false),
                                           Provider::Depth::Declared, environment);
  std::set<std::string> supplying;
  for (const auto* some : {&sightings, &bystanders}) {
    for (const auto& sighting : *some) {
      if (isSupplying(sighting, site, environment.providers))
        supplying.insert(sighting.resource.device);
    }
  }
  return supplying;
}

/// An operator who leaves the service out of a plan answers for it.
void trustServiceIfLeftOut(std::set<std::string>& supplying, const std::set<std::string>& devices,
                           const Site& site) {
  const auto& service = site.network.dhcp;
  if (service && !devices.contains(service->device)) supplying.insert(service->device);
}

/// Adds what the devices that these steps may start cannot run without.
void addSuppliersOfBoots(const std::vector<Step>& steps, const Site& site,
                         std::set<std::string>& suppliers) {
  for (const auto& step : steps) {
    addSuppliersOfBoots(step.forecast, site, suppliers);
    if (!step.boots) continue;
    for (const auto& need : suppliesOf(site.inventory.at(step.targets.front()), site))
      suppliers.insert(need.devices.begin(), need.devices.end());
  }
}

Reading readAndPlan(const std::set<std::string>& devices, const Environment& environment,
                    const std::set<std::string>& eraseConsent = {}) {
  Store& store = environment.store;
  // An apply that ends while the devices are being read makes what was read stale.
  Reading reading{.leases = store.foreignLeases()};
  const auto position = store.journalPosition();
  reading.sightings = observeAll(resourcesOf(environment.providers, devices, true),
                                 Provider::Depth::Declared, environment);
  reading.leases.merge(store.foreignLeases());
  std::vector<StepRecord> openWrites;
  for (auto& record : store.openRecords()) {
    (record.step.owner == burn_in::kOwner ? reading.openJobs : openWrites)
        .push_back(std::move(record));
  }
  auto supplying = findSupplying(reading.sightings, openWrites, environment);
  trustServiceIfLeftOut(supplying, devices, environment.site);
  Plan& plan = reading.plan;
  plan = makePlan(reading.sightings, environment.site, environment.providers,
                  {store.holds(), reading.leases, std::move(openWrites), store.provenBundles(),
                   store.leftInVisits(), environment.clock.now(), eraseConsent,
                   std::move(supplying), owedBoots(reading.sightings, environment.site, store),
                   leftBooting(reading.sightings, store, environment.clock.now())});
  if (nvlink::addToPlan(plan, reading.sightings, environment)) estimateAgain(plan);
  for (auto& [device, verdict] : plan.obstacles) verdict.reason = environment.safe(verdict.reason);
  plan.id = randomHex(kPlanIdBytes);
  plan.createdAt = environment.clock.now();
  plan.journalPosition = position;
  return reading;
}

/// Where nothing is left to test, a plan would otherwise be silent about a rack that cannot pass.
void blockShortRacks(Plan& plan, const Environment& environment) {
  const Inventory& inventory = environment.site.inventory;
  std::set<std::string> busy;
  for (const auto& name : plan.targets()) busy.insert(inventory.at(name).scope());
  std::vector<const Device*> idle;
  for (const auto& [name, declaration] : plan.declarations) {
    if (!busy.contains(inventory.at(name).scope())) idle.push_back(&inventory.at(name));
  }
  const auto acceptance = burn_in::acceptanceOf(idle, environment.site, environment.store,
                                                environment.simulated, false);
  for (const auto& rack : acceptance.racks) {
    for (const auto& tray : rack.trays) {
      if (tray.standing != burn_in::Standing::NotAccepted) continue;
      plan.obstacles.emplace(tray.device->name,
                             Verdict{Outcome::Blocked, tray.reason, Remedy::BurnIn});
    }
  }
}

/// What a tray has passed says nothing of another unit, or of one that leaks. The evidence comes
/// back if a later plan finds the same tray, and sound.
void suspendDoubtfulEvidence(const Plan& plan, const Environment& environment) {
  std::map<std::string, std::string> doubts;
  for (const auto& [device, verdict] : plan.obstacles) {
    if (verdict.remedy == Remedy::Accept) doubts[device] = "it looks replaced";
  }
  for (const auto& [device, detectors] : plan.leaks) doubts[device] = "it has shown a leak";
  EvidenceUpdate update;
  for (const auto& [device, doubt] : doubts) {
    for (auto& [name, evidence] : environment.store.evidenceOf({device})) {
      if (!evidence.expired.empty() || evidence.simulated != environment.simulated) continue;
      evidence.expired = doubt;
      update.evidence.emplace(name, std::move(evidence));
    }
  }
  if (!update.evidence.empty()) environment.store.updateEvidence(update);
}

void addBurnIn(Reading& reading, const Environment& environment, bool again) {
  const Site& site = environment.site;
  Plan& plan = reading.plan;
  const auto before = plan.steps.size();
  const auto busy = burn_in::reviewEvidence(plan, reading.sightings, environment);
  suspendDoubtfulEvidence(plan, environment);
  burn_in::carryJobs(plan, reading.openJobs, reading.leases, site);
  if (site.burnIn.declared) {
    std::vector<std::string> names;
    names.reserve(plan.declarations.size());
    for (const auto& entry : plan.declarations) names.push_back(entry.first);
    const auto stages = burn_in::stagesOf(site.burnIn.suite, site);
    const burn_in::Knowledge knowledge{environment.store.evidenceOf(names),
                                       environment.store.quarantines(), environment.simulated, busy,
                                       burn_in::findLeaks(plan, environment)};
    burn_in::addStages(plan,
                       burn_in::findCandidates(plan, reading.sightings, stages, knowledge, site,
                                               environment.providers, again),
                       stages, site);
  }
  if (site.burnIn.declared) blockShortRacks(plan, environment);
  if (plan.steps.size() > before) estimateAgain(plan);
}

}  // namespace

Plan planLive(const std::set<std::string>& devices, const Environment& environment,
              const std::set<std::string>& eraseConsent) {
  Reading reading = readAndPlan(devices, environment, eraseConsent);
  const auto differing = reading.plan.targets();
  addBurnIn(reading, environment, false);
  recordWhatWasSeen(reading.plan, differing, environment);
  floor::rememberWornParts(reading.plan, environment.site.inventory, environment.store);
  return std::move(reading.plan);
}

Plan planBurnIn(const std::set<std::string>& trays, const Environment& environment, bool again) {
  Reading reading = readAndPlan(trays, environment);
  Plan& plan = reading.plan;
  recordWhatWasSeen(plan, plan.targets(), environment);
  for (const auto& device : plan.targets()) {
    plan.obstacles.emplace(
        device, Verdict{Outcome::Blocked, "it differs from its declaration", Remedy::Apply});
  }
  plan.steps.clear();
  plan.changes.clear();
  plan.withheld.clear();
  plan.visits.clear();
  plan.estimate = {};
  // A machine that no provider manages has no sighting to put it in the plan.
  for (const auto& tray : trays) {
    plan.declarations.emplace(tray, declarationDigest(environment.site, tray));
    const auto lease = reading.leases.find(environment.site.inventory.at(tray).scope());
    if (lease != reading.leases.end())
      plan.obstacles.emplace(tray, leasedVerdict(lease->first, lease->second));
  }
  addBurnIn(reading, environment, again);
  return std::move(plan);
}

Plan planOffline(const std::set<std::string>& devices, const Site& site,
                 const Providers& providers) {
  std::vector<Sighting> sightings;
  for (auto& resource : resourcesOf(providers, devices, true)) {
    Observation assumed = providers.named(resource.owner).assumeFactory(resource);
    sightings.push_back({std::move(resource), std::move(assumed)});
  }
  // It is never applied, so it shows what consent would allow, and assumes what it leaves out.
  Circumstances circumstances{.eraseConsent = devices};
  for (const auto& device : site.inventory.devices()) {
    if (isSupplier(device) && !(devices.contains(device.name) && declaredPower(device, site)))
      circumstances.supplying.insert(device.name);
  }
  trustServiceIfLeftOut(circumstances.supplying, devices, site);
  Plan plan = makePlan(sightings, site, providers, circumstances);
  if (nvlink::addToOfflinePlan(plan, site, providers)) estimateAgain(plan);
  if (site.burnIn.declared) {
    const auto stages = burn_in::stagesOf(site.burnIn.suite, site);
    burn_in::addStages(plan,
                       burn_in::findCandidates(plan, sightings, stages, {}, site, providers, false),
                       stages, site);
    estimateAgain(plan);
  }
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

void requireSameSupplies(const Plan& plan, const Environment& environment) {
  std::set<std::string> counted;
  addSuppliersOfBoots(plan.steps, environment.site, counted);
  // One that is declared off may have been switched off by this very plan.
  std::erase_if(counted, [&](const std::string& name) {
    return !plan.supplying.contains(name) ||
           declaredPower(environment.site.inventory.at(name), environment.site) == Power::Off;
  });
  if (counted.empty()) return;
  std::vector<std::string> stopped;
  for (const auto& [resource, seen] : observeAll(resourcesOf(environment.providers, counted, false),
                                                 Provider::Depth::Declared, environment)) {
    if (seen.facts.power == Power::Off && std::ranges::count(stopped, resource.device) == 0)
      stopped.push_back(resource.device);
  }
  if (stopped.empty()) return;
  throw Error("this plan counts on " + joined(foldNames(stopped), ",") +
              ", which ran when it was made and no longer does; plan again");
}

}  // namespace rackform
