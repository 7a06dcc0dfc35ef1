#include "engine/workflows/burn_in/due.hpp"

#include <algorithm>
#include <mutex>

#include "engine/base/text.hpp"
#include "engine/run/workers.hpp"
#include "engine/workflows/burn_in/acceptance.hpp"
#include "engine/workflows/burn_in/basis.hpp"
#include "engine/workflows/burn_in/steps.hpp"
#include "engine/workflows/burn_in/watch.hpp"

namespace rackform::burn_in {
namespace {

std::map<std::string, const Facts*> factsByDevice(const std::vector<Sighting>& sightings) {
  std::map<std::string, const Facts*> facts;
  for (const auto& [resource, observation] : sightings) {
    if (!resource.hosted) facts.emplace(resource.device, &observation.facts);
  }
  return facts;
}

/// By device, which part of its basis the plan changes.
std::map<std::string, std::string> comingChanges(const Plan& plan) {
  std::map<std::string, std::string> coming;
  for (const auto& [device, change, deferred] : plan.changes) {
    if (change.field.starts_with("firmware")) coming[device] = "a plan changes its firmware";
    if (change.field.starts_with("bios"))
      coming.emplace(device, "a plan changes its BIOS settings");
  }
  return coming;
}

std::set<std::string> visitedBy(const Plan& plan) {
  std::set<std::string> devices;
  for (const auto& visit : plan.visits) devices.insert(visit.devices.begin(), visit.devices.end());
  return devices;
}

bool isOff(const std::map<std::string, const Facts*>& facts, const std::string& device) {
  const auto found = facts.find(device);
  return found != facts.end() && found->second->power == Power::Off;
}

struct Review {
  std::string change;  // Empty if there is none.
  bool busy = false;
};

/// Throws Error if the tray cannot be read.
Review review(const Evidence& evidence, const Device& tray, bool withHost,
              const std::vector<Resource>& resources, const Environment& environment) {
  Values basis = readMachineBasis(tray, resources, environment);
  auto* reader = withHost ? environment.providers.capability<HostReader>(tray.name) : nullptr;
  auto host = reader == nullptr ? HostReader::Host{} : reader->readHost(tray.name);
  basis.merge(host.traits);
  return {whatChanged(evidence.basis, basis, reader != nullptr), !host.gpuProcesses.empty()};
}

class CandidateFinder {
 public:
  CandidateFinder(const Plan& plan, const std::vector<Sighting>& sightings, const Stages& stages,
                  const Knowledge& knowledge, const Site& site)
      : stages_(stages),
        knowledge_(knowledge),
        site_(site),
        facts_(factsByDevice(sightings)),
        coming_(comingChanges(plan)),
        visited_(visitedBy(plan)) {
    for (const auto& [device, change, deferred] : plan.changes) {
      if (change.field == "power") powered_.insert(device);
      if (change.field == "bmc.password") locked_.insert(device);
    }
  }

  std::string whyNotTestable(const Device& tray, const Providers& providers) const {
    const auto quarantine = knowledge_.quarantines.find(tray.name);
    if (quarantine != knowledge_.quarantines.end() && !mayBeReplaced(tray, quarantine->second)) {
      return "it is quarantined: " + describe(quarantine->second);
    }
    if (const auto leak = knowledge_.leaks.find(tray.scope()); leak != knowledge_.leaks.end()) {
      return "its rack is not loaded while " + leak->second + " shows a leak";
    }
    if (providers.capability<Launcher>(tray.name) == nullptr) {
      return "it cannot be burned in: it has no host address";
    }
    const auto intent = site_.machines.find(tray.name);
    const auto declared = intent == site_.machines.end() ? std::nullopt : intent->second.power;
    if (declared == Power::Off || (!declared && isOff(facts_, tray.name))) {
      return "it cannot be burned in while it is off; declare power: On";
    }
    return {};
  }

  Candidate candidate(const Device& tray, bool again, bool alone) const {
    using Purpose = Preparation::Purpose;
    Candidate result{.tray = &tray,
                     .due = std::vector(stages_.size(), true),
                     .booting = visited_.contains(tray.name) || powered_.contains(tray.name)};
    const auto found = knowledge_.evidence.find(tray.name);
    if (found == knowledge_.evidence.end()) {
      result.why = "untested";
      return result;
    }
    const Evidence& evidence = found->second;
    if (evidence.simulated != knowledge_.simulated) {
      result.why = evidence.simulated ? "tested only in simulation" : "untested";
    } else if (const auto change = coming_.find(tray.name); change != coming_.end()) {
      result.why = "to expire (" + change->second + ")";
    } else if (!evidence.expired.empty()) {
      result.why = "expired (" + evidence.expired + ")";
    } else if (again && !(evidence.underWay && evidence.suite == site_.burnIn.suite)) {
      result.purpose = alone ? Purpose::AgainAlone : Purpose::Again;
      result.why = "tested before";
      const auto due = dueStages(stages_, evidence);
      for (std::size_t at = 0; alone && at < due.size(); ++at) {
        result.due[at] = due[at] || stages_[at].stage->scope == Scope::Tray;
      }
    } else {
      result.due = dueStages(stages_, evidence);
      if (!result.isDue()) result.purpose = Purpose::Partner;
      result.why = "due for " + namesOfDue(result.due);
    }
    return result;
  }

 private:
  std::string namesOfDue(const std::vector<bool>& due) const {
    constexpr std::size_t kMostNames = 4;
    std::vector<std::string> names;
    for (std::size_t at = 0; at < due.size(); ++at) {
      if (due[at]) names.push_back(stages_[at].stage->name);
    }
    if (names.size() == due.size() && names.size() > 1) return "every stage";
    if (const auto count = names.size(); count > kMostNames) {
      names.resize(kMostNames - 1);
      names.back() += " and " + counted(count - names.size(), "more stage");
    }
    return joined(names, ", ");
  }

  /// A new unit shows its serial number only once it has its password. The stages pass over a tray
  /// that then turns out to be the quarantined one.
  bool mayBeReplaced(const Device& tray, const Quarantine& quarantine) const {
    const auto facts = facts_.find(tray.name);
    if (facts != facts_.end() && !facts->second->serial.empty())
      return isAnotherUnit(quarantine, facts->second->serial);
    return !quarantine.serial.empty() && locked_.contains(tray.name);
  }

  const Stages& stages_;
  const Knowledge& knowledge_;
  const Site& site_;
  std::map<std::string, const Facts*> facts_;
  std::map<std::string, std::string> coming_;
  std::set<std::string> visited_;
  std::set<std::string> powered_;
  std::set<std::string> locked_;
};

}  // namespace

bool Candidate::isDue() const {
  return std::ranges::count(due, true) > 0;
}

std::set<std::string> reviewEvidence(Plan& plan, const std::vector<Sighting>& sightings,
                                     const Environment& environment) {
  const auto coming = comingChanges(plan);
  std::vector<std::string> names;
  for (const auto& [device, declaration] : plan.declarations) {
    if (!plan.obstacles.contains(device) && !coming.contains(device)) names.push_back(device);
  }
  const auto evidence = environment.store.evidenceOf(names);
  const auto quarantines = environment.store.quarantines();
  std::erase_if(names, [&](const auto& name) {
    return quarantines.contains(name) || !evidence.contains(name) ||
           evidence.at(name).simulated != environment.simulated;
  });
  std::set<std::string> busy;
  if (names.empty()) return busy;

  const auto facts = factsByDevice(sightings);
  const auto targets = plan.targets();
  std::vector<Resource> resources;
  resources.reserve(sightings.size());
  for (const auto& sighting : sightings) resources.push_back(sighting.resource);
  EvidenceUpdate update;
  std::mutex mutex;
  forEachInParallel(names.size(), [&](std::size_t at) {
    if (environment.interrupts > 0) throw Error("interrupted; nothing was changed");
    const auto& name = names[at];
    Evidence reviewed = evidence.at(name);
    const bool withHost = !isOff(facts, name);
    try {
      const auto [change, inUse] =
          review(reviewed, environment.site.inventory.at(name), withHost, resources, environment);
      const std::scoped_lock lock(mutex);
      if (inUse) busy.insert(name);
      // Only a reading of everything can bring evidence back.
      if (change != reviewed.expired && (withHost || !change.empty())) {
        reviewed.expired = environment.safe(change);
        update.evidence.emplace(name, std::move(reviewed));
      }
    } catch (const Error& error) {
      const auto* unreachable = dynamic_cast<const Unreachable*>(&error);
      const auto why =
          environment.safe(std::string("its evidence cannot be checked: ") + error.what());
      // Its changes may be what brings the host back.
      const bool excused = !environment.site.burnIn.declared || targets.contains(name) ||
                           mayBeBooting(name, environment);
      const std::scoped_lock lock(mutex);
      if (excused) {
        plan.notices.push_back({name, why});
      } else {
        plan.obstacles[name] = {
            Outcome::Unreachable, why,
            unreachable != nullptr ? unreachable->details().remedy : Remedy::Plan};
      }
    }
    for (Provider* provider : environment.providers.all()) provider->leave(name);
  });
  if (!update.evidence.empty()) environment.store.updateEvidence(update);
  return busy;
}

std::map<std::string, std::string> findLeaks(const Plan& plan, const Environment& environment) {
  const auto foreign = environment.store.foreignLeases();
  std::vector<const Device*> blocked;
  for (const auto& [name, obstacle] : plan.obstacles) {
    const Device& device = environment.site.inventory.at(name);
    if (obstacle.outcome != Outcome::Unreachable && !foreign.contains(device.scope()))
      blocked.push_back(&device);
  }
  std::map<std::string, std::string> leaks;
  std::mutex mutex;
  forEachInParallel(blocked.size(), [&](std::size_t at) {
    const Device& tray = *blocked[at];
    auto* sensors = environment.providers.capability<Sensors>(tray.name);
    if (sensors == nullptr) return;
    try {
      SensorPeaks idle;
      const auto breach = weighReadings(sensors->readSensors(tray.name), {}, idle);
      const std::scoped_lock lock(mutex);
      if (breach && breach->kind == Breach::Kind::Leak) leaks[tray.scope()] = tray.name;
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch)
      // It is left alone as it is, and says nothing of its rack.
    }
    for (Provider* provider : environment.providers.all()) provider->leave(tray.name);
  });
  return leaks;
}

void expireEvidenceFor(const Plan& plan, const Site& site, Store& store) {
  auto coming = comingChanges(plan);
  if (coming.empty()) return;
  // A plan that resumes may have tested them since, and a stale one will not touch them.
  for (const auto& record : store.recordsOf(plan.id)) {
    if (record.step.verb == verbs::kPrepare && record.step.owner == kOwner)
      coming.erase(record.step.targets.front());
  }
  for (const auto& device : store.writtenByOthers(plan.journalPosition, plan.id))
    coming.erase(device);
  const auto foreign = store.foreignLeases();
  std::erase_if(coming, [&](const auto& entry) {
    return foreign.contains(site.inventory.at(entry.first).scope());
  });
  std::vector<std::string> names;
  names.reserve(coming.size());
  for (const auto& entry : coming) names.push_back(entry.first);
  EvidenceUpdate update{.evidence = store.evidenceOf(names)};
  for (auto& [device, evidence] : update.evidence) evidence.expired = coming.at(device);
  if (!update.evidence.empty()) store.updateEvidence(update);
}

std::vector<Candidate> findCandidates(Plan& plan, const std::vector<Sighting>& sightings,
                                      const Stages& stages, const Knowledge& knowledge,
                                      const Site& site, const Providers& providers, bool again) {
  const CandidateFinder finder(plan, sightings, stages, knowledge, site);
  Trays testable;
  std::map<std::string, int> counts;  // By rack.
  for (const auto& tray : site.inventory.devices()) {
    if (tray.role != Role::Compute || !plan.declarations.contains(tray.name) ||
        plan.obstacles.contains(tray.name)) {
      continue;
    }
    if (auto why = finder.whyNotTestable(tray, providers); !why.empty()) {
      plan.notices.push_back({tray.name, std::move(why)});
    } else {
      testable.push_back(&tray);
      ++counts[tray.scope()];
    }
  }
  std::vector<Candidate> candidates;
  for (const Device* tray : testable) {
    auto one = finder.candidate(*tray, again, counts[tray->scope()] == 1);
    if (one.isDue() || one.booting || !knowledge.busy.contains(tray->name))
      candidates.push_back(std::move(one));
  }
  return candidates;
}

}  // namespace rackform::burn_in
