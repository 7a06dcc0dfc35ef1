#include "engine/plan/assessment.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "engine/base/names.hpp"
#include "engine/base/text.hpp"
#include "engine/plan/bundles.hpp"
#include "engine/plan/host_first.hpp"
#include "engine/plan/power_order.hpp"
#include "engine/plan/supply.hpp"

namespace rackform {
namespace {

using State = Observation::State;

/// Past this, after an open write should have ended, a silent device is simply unreachable.
constexpr Duration kLongestSilence = std::chrono::minutes(20);
constexpr const char* kStillBooting =
    "its host is still booting, so what is read through it, and the burn-in after that, is shown "
    "at its most; plan again once it is up";

/// A device while it is being assessed.
struct Candidate {
  Assessment result;
  std::vector<const Sighting*> unseen;  // Unreachable, unless this plan makes them observable.
  std::vector<Need> needs;
  bool restarting = false;  // A carried write explains why it does not answer.
  bool answered = false;    // Its controller did.
  bool hostComes = false;   // Its host may come up by itself, with its power or its address.
};

void addChanges(std::vector<NeedyChange>& to, const std::vector<Change>& changes,
                const Resource& resource) {
  for (const auto& change : changes) {
    auto& added = to.emplace_back(NeedyChange{change, resource.needs, resource.hosted});
    std::ranges::copy(change.needs, std::back_inserter(added.needs));
  }
}

bool anyChange(const DeviceChanges& device, bool (*holds)(const Change&)) {
  return std::ranges::any_of(device.changes, [&](const auto& one) { return holds(one.change); });
}

bool erases(const Change& change) {
  return change.write && change.write->erases;
}

bool cyclesAux(const Change& change) {
  return change.activation == Activation::AuxCycle;
}

bool replacesHost(const Change& change) {
  return change.replacesHost;
}

/// An install must not meet a flash, or the power cycle after one. It also puts its disk first in
/// the boot order, which is therefore read again.
void putImageFirst(Assessment& device, const Site& site) {
  const auto has = [&](bool (*holds)(const Change&)) {
    return anyChange(device.now, holds) || anyChange(device.later, holds);
  };
  if (!has(replacesHost)) return;
  const bool reorders = has(erases) && !site.machines.at(device.device().name).bootOrder.empty();
  if (reorders) {
    const Change change{.key = "order-after-install",
                        .fields = {{"bootOrder", "(as the installer leaves it)", "(declared)"}},
                        .activation = Activation::Reboot};
    device.later.changes.push_back({.change = change, .hosted = true});
  }
  if (reorders || isBeingInstalled(device.now) || has(rollsOutFirmware)) {
    device.deferred = device.awaitsHost = true;
  }
}

/// What is made before the survey of a device that waits for its host. `waited` says that a survey
/// has already given the host time to come up by itself.
void chooseEnabling(Candidate& candidate, bool waited) {
  Assessment& result = candidate.result;
  if (!result.awaitsHost || result.locked) return;
  DeviceChanges first = hostFirst(result.now);
  if (waited && !candidate.hostComes && result.enabling.changes.empty() && !bootsHost(first) &&
      !anyChange(first, replacesHost)) {
    // Nothing else would bring the host up, so firmware gets its chance to.
    result.enabling = result.now;
    std::erase_if(result.enabling.changes, [](const auto& one) { return one.change.lostAtBoot; });
    return;
  }
  for (auto& one : result.enabling.changes) first.changes.push_back(std::move(one));
  result.enabling = std::move(first);
}

class Assessor {
 public:
  Assessor(const Site& site, const Providers& providers, const Circumstances& circumstances,
           bool settled)
      : site_(site), providers_(providers), circumstances_(circumstances), settled_(settled) {}

  std::vector<Assessment> run(const std::vector<Sighting>& sightings) && {
    for (const bool hosted : {false, true}) {
      for (const auto& sighting : sightings) {
        if (sighting.resource.hosted == hosted) diff(sighting);
      }
    }
    for (const auto& record : circumstances_.openRecords) carry(record);
    while (anyOf(&Assessor::deferIfComing)) {
    }
    std::map<std::string, RackMembers> racks;
    for (auto& [device, candidate] : candidates_) {
      putImageFirst(candidate.result, site_);
      supplyFirst(candidate.result);
      const auto needs = waitForSupplies(candidate.result, site_, circumstances_.supplying);
      std::ranges::copy(needs, std::back_inserter(candidate.needs));
      if (!device->rack.empty()) racks[device->rack].push_back(&candidate.result);
    }
    for (const auto& [name, rack] : racks) widenSwitchBoots(rack, site_);
    for (auto& [device, candidate] : candidates_) findObstacle(candidate);
    while (anyOf(&Assessor::blockIfStranded)) {
    }
    for (auto& [device, candidate] : candidates_) chooseEnabling(candidate, settled_);
    for (const auto& [name, rack] : racks) orderTrays(rack, site_, circumstances_.owedBoot);

    std::vector<Assessment> results;
    results.reserve(candidates_.size());
    for (auto& [device, candidate] : candidates_) {
      Assessment& result = results.emplace_back(std::move(candidate.result));
      if (bootsHost(result.now) || bootsHost(result.later))
        std::ranges::move(result.afterBoot, std::back_inserter(result.now.changes));
      result.afterBoot.clear();
    }
    return results;
  }

 private:
  bool anyOf(bool (Assessor::*revise)(Candidate&)) {
    bool revised = false;
    for (auto& [device, candidate] : candidates_) revised = (this->*revise)(candidate) || revised;
    return revised;
  }

  Candidate* find(const std::string& name) {
    const auto found = candidates_.find(site_.inventory.find(name));
    return found == candidates_.end() ? nullptr : &found->second;
  }

  void diff(const Sighting& sighting) {
    const auto& [resource, observation] = sighting;
    const Device* device = &site_.inventory.at(resource.device);
    Candidate& candidate = candidates_[device];
    Assessment& result = candidate.result;
    result.now.device = result.enabling.device = result.later.device = device;
    if (observation.facts.power) result.now.host = observation.facts.power;
    result.enabling.host = result.later.host = result.now.host;
    const bool staysOff = declaredPower(*device, site_) == Power::Off;
    if (resource.hosted && staysOff) {
      result.notices.emplace_back("it stays off, so what is reached through its host must wait");
      return;
    }
    if (resource.hosted && anyChange(result.now, replacesHost)) {
      defer(candidate, resource);  // What it shows now is about to go.
      return;
    }
    if (observation.state == State::Unreachable) {
      candidate.unseen.push_back(&sighting);
      return;
    }
    candidate.answered = candidate.answered || observation.facts.power ||
                         observation.state == State::NotYetObservable;
    Diff found = providers_.named(resource.owner).diff(resource, observation);
    if (staysOff && std::erase_if(found.changes, replacesHost) > 0)
      result.notices.emplace_back("it stays off, so its image must wait");
    if (!result.obstacle) result.obstacle = std::move(found.obstacle);
    std::ranges::move(found.notices, std::back_inserter(result.notices));
    addChanges(result.now.changes, found.changes, resource);
    addChanges(result.afterBoot, found.afterBoot, resource);
    for (const auto& change : found.changes)
      std::ranges::copy(change.needs, std::back_inserter(candidate.needs));
    if (observation.state == State::NotYetObservable) {
      addChanges(result.enabling.changes, found.changes, resource);
      defer(candidate, resource);
    } else if (!found.changes.empty()) {
      std::ranges::copy(resource.needs, std::back_inserter(candidate.needs));
    }
  }

  void defer(Candidate& candidate, const Resource& resource) {
    Assessment& result = candidate.result;
    const Provider& provider = providers_.named(resource.owner);
    auto most = provider.diff(resource, provider.assumeFactory(resource)).changes;
    if (declaredPower(result.device(), site_) == Power::Off) std::erase_if(most, replacesHost);
    addChanges(result.later.changes, most, resource);
    std::ranges::copy(resource.needs, std::back_inserter(result.surveyNeeds));
    std::ranges::copy(resource.needs, std::back_inserter(candidate.needs));
    (resource.hosted ? result.awaitsHost : result.locked) = true;
    result.deferred = true;
  }

  /// A write that an earlier run left open is followed to its end before the device is judged.
  void carry(const StepRecord& record) {
    Candidate* candidate = record.step.targets.empty() ? nullptr : find(record.step.targets[0]);
    if (candidate == nullptr) return;
    Step step = record.step;
    step.carriedFrom = {record.run, step.id};
    step.id += "@" + record.run;
    step.after = step.afterEnd = {};
    step.inputs = {};
    step.visit = {};
    step.erases = false;  // It is never started again, so it needs no consent.
    candidate->result.carried.push_back(std::move(step));
    candidate->result.deferred = true;
    if (circumstances_.now < record.startedAt + record.step.estimate + kLongestSilence)
      candidate->restarting = true;
    // What it shows in mid-write, such as a running update, says nothing yet.
    candidate->result.obstacle.reset();
  }

  bool hasWork(const std::string& name) {
    const Candidate* other = find(name);
    return other != nullptr && other->result.hasWork();
  }

  /// Whether a person has switched off, and so holds, all the shelves that could feed it.
  bool isKeptDark(const Device& device) const {
    if (!isOnBusBar(device) || circumstances_.holds.empty()) return false;
    auto shelves = site_.inventory.devicesIn(device.rack, Role::PowerShelf);
    std::erase_if(shelves, [](const Device* one) { return one->lifecycle != Lifecycle::Active; });
    return !shelves.empty() && std::ranges::all_of(shelves, [&](const Device* one) {
      return circumstances_.holds.contains(one->name) &&
             !circumstances_.supplying.contains(one->name);
    });
  }

  /// The bus bar is shared, so it is live if any shelf supplies or anything on it answers.
  bool awaitsPower(const Device& device) {
    if (!isOnBusBar(device)) return false;
    if (isKeptDark(device)) return false;
    const auto shelves = shelvesOf(device, site_);
    const auto supplies = [&](auto* one) { return circumstances_.supplying.contains(one->name); };
    if (std::ranges::any_of(shelves, supplies) ||
        std::ranges::none_of(shelves, [&](auto* one) { return hasWork(one->name); })) {
      return false;
    }
    return std::ranges::none_of(site_.inventory.devicesIn(device.rack, Role::Compute),
                                [&](const Device* tray) {
                                  const Candidate* other = find(tray->name);
                                  return other != nullptr && other->answered;
                                });
  }

  /// What this plan brings that the device may be silent for want of.
  std::vector<Need> awaitedBy(const Device& device) {
    std::vector<Need> needs;
    if (awaitsPower(device)) needs = suppliesOf(device, site_);
    const Device* service = addressServiceOf(device, site_);
    if (service != nullptr && hasWork(service->name) && !find(service->name)->result.obstacle)
      needs.push_back({{service->name}, 0});
    return needs;
  }

  bool deferIfComing(Candidate& candidate) {
    if (candidate.unseen.empty()) return false;
    const Device& device = candidate.result.device();
    const auto awaited = awaitedBy(device);
    const Candidate* tray = device.parent.empty() ? nullptr : find(device.parent);
    const bool comes =
        candidate.restarting || !awaited.empty() || (tray != nullptr && tray->restarting);
    candidate.hostComes = comes;
    const bool booting = circumstances_.booting.contains(device.name);
    const auto deferred = std::erase_if(candidate.unseen, [&](const Sighting* sighting) {
      if (sighting->observation.remedy == Remedy::Accept) return false;  // It is another unit.
      const Resource& resource = sighting->resource;
      const bool coming = comes || (resource.hosted && (booting || candidate.result.hasWork())) ||
                          std::ranges::any_of(resource.needs, [&](const Need& need) {
                            return std::ranges::any_of(
                                need.devices, [&](const auto& name) { return hasWork(name); });
                          });
      if (coming) defer(candidate, resource);
      return coming;
    });
    if (deferred > 0 && booting) candidate.result.notices.emplace_back(kStillBooting);
    if (deferred > 0) std::ranges::copy(awaited, std::back_inserter(candidate.result.surveyNeeds));
    return deferred > 0;
  }

  void findObstacle(Candidate& candidate) const {
    Assessment& result = candidate.result;
    const Device& device = result.device();
    const auto lease = circumstances_.foreignLeases.find(device.scope());
    const auto hold = circumstances_.holds.find(device.name);
    if (lease != circumstances_.foreignLeases.end()) {
      result.obstacle = leasedVerdict(lease->first, lease->second);
    } else if (!candidate.unseen.empty() && isKeptDark(device)) {
      result.obstacle =
          hold != circumstances_.holds.end()
              ? heldVerdict(hold->second)
              : Verdict{Outcome::Blocked, "its shelves are held, and none was seen running",
                        Remedy::Status};
    } else if (!candidate.unseen.empty()) {
      const Observation& seen = candidate.unseen.front()->observation;
      result.obstacle = {Outcome::Unreachable, seen.reason, seen.remedy};
    } else if (hold != circumstances_.holds.end()) {
      if (result.obstacle) result.notices.push_back(result.obstacle->reason);
      result.obstacle = heldVerdict(hold->second);
    } else if (!result.obstacle) {
      result.obstacle = heldNeighbour(result);
    }
    if (!result.obstacle && !circumstances_.eraseConsent.contains(device.name) &&
        (anyChange(result.now, erases) || anyChange(result.later, erases))) {
      result.obstacle = {Outcome::Blocked,
                         "its change overwrites a disk, which needs consent that names it",
                         Remedy::Erase};
    }
  }

  bool isLost(const std::string& name, const Need& need) {
    if (circumstances_.supplying.contains(name)) return false;
    const Candidate* other = find(name);
    if (other == nullptr) return !settled_;
    const Assessment& result = other->result;
    return result.obstacle || (need.supply && !result.deferred && !bootsHost(result.now));
  }

  std::optional<Verdict> heldNeighbour(const Assessment& result) const {
    if (circumstances_.holds.empty()) return std::nullopt;
    for (const Device* other : disturbedBy({result.now, result.later}, site_.inventory)) {
      if (!circumstances_.holds.contains(other->name)) continue;
      return Verdict{Outcome::Blocked,
                     fmt::format("its change disturbs the whole rack, and {} is held", other->name),
                     Remedy::Status};
    }
    // Its aux cycle would be refused only once it had been shut down.
    if (!anyChange(result.now, cyclesAux)) return std::nullopt;
    for (const Device* dpu : site_.inventory.devicesIn(result.device().rack, Role::Dpu)) {
      if (dpu->parent != result.device().name || dpu->lifecycle != Lifecycle::Active ||
          !circumstances_.holds.contains(dpu->name)) {
        continue;
      }
      return Verdict{Outcome::Blocked,
                     fmt::format("its aux power cycle would cut {}, which is held", dpu->name),
                     Remedy::Status};
    }
    return std::nullopt;
  }

  bool blockIfStranded(Candidate& candidate) {
    if (candidate.result.obstacle) return false;
    for (const auto& need : candidate.needs) {
      std::vector<std::string> lost;
      for (const auto& name : need.devices) {
        if (isLost(name, need)) lost.push_back(name);
      }
      const auto minimum = need.minimum.value_or(need.devices.size());
      if (need.devices.size() - lost.size() >= minimum) continue;
      candidate.result.obstacle = {
          Outcome::Blocked,
          fmt::format("it needs {} of {}{}, and cannot count on {}", minimum,
                      joined(foldNames(need.devices), ","), need.supply ? " running" : "",
                      joined(foldNames(lost), ",")),
          Remedy::Status};
      return true;
    }
    return false;
  }

  const Site& site_;
  const Providers& providers_;
  const Circumstances& circumstances_;
  bool settled_;
  std::map<const Device*, Candidate> candidates_;  // Addresses rise in the inventory's order.
};

}  // namespace

DeviceChanges Assessment::upperBound() const {
  DeviceChanges all = now;
  std::ranges::copy(later.changes, std::back_inserter(all.changes));
  return all;
}

std::vector<Assessment> assess(const std::vector<Sighting>& sightings, const Site& site,
                               const Providers& providers, const Circumstances& circumstances,
                               bool settled) {
  return Assessor(site, providers, circumstances, settled).run(sightings);
}

bool isSupplying(const Sighting& sighting, const Site& site, const Providers& providers) {
  const auto& [resource, seen] = sighting;
  return isSupplier(site.inventory.at(resource.device)) && seen.state == State::Present &&
         seen.facts.power == Power::On && seen.facts.leak.empty() &&
         !providers.named(resource.owner).diff(resource, seen).obstacle;
}

Verdict heldVerdict(const Hold& hold) {
  return {Outcome::Held, "held by " + hold.by + (hold.reason.empty() ? "" : ": " + hold.reason),
          Remedy::Release};
}

Verdict leasedVerdict(const std::string& scope, const Lease& lease) {
  return {Outcome::Blocked, fmt::format("another apply ({}) holds {}", lease.holder, scope),
          Remedy::Status};
}

}  // namespace rackform
