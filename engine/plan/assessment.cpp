#include "engine/plan/assessment.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "engine/base/names.hpp"
#include "engine/base/text.hpp"

namespace rackform {
namespace {

using State = Observation::State;

/// Past this, after an open write should have ended, a silent device is simply unreachable.
constexpr Duration kLongestSilence = std::chrono::minutes(20);

/// A device while it is being assessed.
struct Candidate {
  Assessment result;
  std::vector<const Sighting*> unseen;  // Unreachable, unless this plan makes them observable.
  std::vector<Need> needs;
  bool restarting = false;  // A carried write explains why it does not answer.
  bool awaitsHost = false;  // A hosted resource is deferred, so every other change comes first.
};

void addChanges(DeviceChanges& to, const std::vector<Change>& changes, const Resource& resource) {
  for (const auto& change : changes) to.changes.push_back({change, resource.needs});
}

class Assessor {
 public:
  Assessor(const Site& site, const Providers& providers, const Circumstances& circumstances,
           bool settled)
      : site_(site), providers_(providers), circumstances_(circumstances), settled_(settled) {}

  std::vector<Assessment> run(const std::vector<Sighting>& sightings) && {
    for (const auto& sighting : sightings) diff(sighting);
    for (const auto& record : circumstances_.openRecords) carry(record);
    while (anyOf(&Assessor::deferIfComing)) {
    }
    for (auto& [device, candidate] : candidates_) findObstacle(candidate);
    while (anyOf(&Assessor::blockIfStranded)) {
    }
    std::vector<Assessment> results;
    results.reserve(candidates_.size());
    for (auto& [device, candidate] : candidates_) {
      if (candidate.awaitsHost) candidate.result.enabling = candidate.result.now;
      results.push_back(std::move(candidate.result));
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
    if (observation.state == State::Unreachable) {
      candidate.unseen.push_back(&sighting);
      return;
    }
    Diff found = providers_.named(resource.owner).diff(resource, observation);
    if (!result.obstacle) result.obstacle = std::move(found.obstacle);
    std::ranges::move(found.notices, std::back_inserter(result.notices));
    addChanges(result.now, found.changes, resource);
    if (observation.state == State::NotYetObservable) {
      addChanges(result.enabling, found.changes, resource);
      defer(candidate, resource);
    } else if (!found.changes.empty()) {
      std::ranges::copy(resource.needs, std::back_inserter(candidate.needs));
    }
  }

  void defer(Candidate& candidate, const Resource& resource) {
    Assessment& result = candidate.result;
    const Provider& provider = providers_.named(resource.owner);
    addChanges(result.later, provider.diff(resource, provider.assumeFactory(resource)).changes,
               resource);
    std::ranges::copy(resource.needs, std::back_inserter(result.surveyNeeds));
    std::ranges::copy(resource.needs, std::back_inserter(candidate.needs));
    candidate.awaitsHost = candidate.awaitsHost || resource.hosted;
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
    candidate->result.carried.push_back(std::move(step));
    candidate->result.deferred = true;
    if (circumstances_.now < record.startedAt + record.step.estimate + kLongestSilence)
      candidate->restarting = true;
    // What it shows in mid-write, such as a running update, says nothing yet.
    candidate->result.obstacle.reset();
  }

  bool deferIfComing(Candidate& candidate) {
    const auto hasWork = [&](const std::string& name) {
      const Candidate* other = find(name);
      return other != nullptr && other->result.hasWork();
    };
    return 0 < std::erase_if(candidate.unseen, [&](const Sighting* sighting) {
             const Resource& resource = sighting->resource;
             const bool coming = candidate.restarting ||
                                 (resource.hosted && candidate.result.hasWork()) ||
                                 std::ranges::any_of(resource.needs, [&](const Need& need) {
                                   return std::ranges::any_of(need.devices, hasWork);
                                 });
             if (coming) defer(candidate, resource);
             return coming;
           });
  }

  void findObstacle(Candidate& candidate) const {
    Assessment& result = candidate.result;
    const Device& device = result.device();
    const auto lease = circumstances_.foreignLeases.find(device.scope());
    const auto hold = circumstances_.holds.find(device.name);
    if (lease != circumstances_.foreignLeases.end()) {
      result.obstacle = leasedVerdict(lease->first, lease->second);
    } else if (!candidate.unseen.empty()) {
      const Observation& seen = candidate.unseen.front()->observation;
      result.obstacle = {Outcome::Unreachable, seen.reason, seen.remedy};
    } else if (hold != circumstances_.holds.end()) {
      if (result.obstacle) result.notices.push_back(result.obstacle->reason);
      result.obstacle = heldVerdict(hold->second);
    } else if (!result.obstacle) {
      result.obstacle = heldNeighbour(result);
    }
  }

  std::optional<Verdict> heldNeighbour(const Assessment& result) const {
    if (circumstances_.holds.empty()) return std::nullopt;
    for (const Device* other : disturbedBy({result.now, result.later}, site_.inventory)) {
      if (!circumstances_.holds.contains(other->name)) continue;
      return Verdict{Outcome::Blocked,
                     fmt::format("its change disturbs the whole rack, and {} is held", other->name),
                     Remedy::Status};
    }
    return std::nullopt;
  }

  bool blockIfStranded(Candidate& candidate) {
    if (candidate.result.obstacle) return false;
    for (const auto& need : candidate.needs) {
      std::vector<std::string> lost;
      for (const auto& name : need.devices) {
        const Candidate* other = find(name);
        if (other != nullptr ? other->result.obstacle.has_value() : !settled_) lost.push_back(name);
      }
      const auto minimum = need.minimum.value_or(need.devices.size());
      if (need.devices.size() - lost.size() >= minimum) continue;
      candidate.result.obstacle = {
          Outcome::Blocked,
          fmt::format("it needs {} of {}, and cannot count on {}", minimum,
                      joined(foldNames(need.devices), ","), joined(foldNames(lost), ",")),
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

std::vector<Assessment> assess(const std::vector<Sighting>& sightings, const Site& site,
                               const Providers& providers, const Circumstances& circumstances,
                               bool settled) {
  return Assessor(site, providers, circumstances, settled).run(sightings);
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
