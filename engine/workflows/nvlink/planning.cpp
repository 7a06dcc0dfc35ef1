#include "engine/workflows/nvlink/planning.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "engine/contract/fabric.hpp"
#include "engine/plan/supply.hpp"
#include "engine/run/boots.hpp"
#include "engine/run/workers.hpp"
#include "engine/workflows/nvlink/steps.hpp"

namespace rackform::nvlink {
namespace {

std::string partitionText(const Partition& partition) {
  return fmt::format("ID {}, {}{} multicast groups", partition.id,
                     partition.resiliency ? std::string(nameOf(*partition.resiliency)) + ", " : "",
                     partition.multicastLimit);
}

class RackPlanner {
 public:
  RackPlanner(Plan& plan, const Site& site, const Providers& providers)
      : plan_(plan), site_(site), providers_(providers), busy_(plan.targets()) {
    for (const Step& step : plan.steps) {
      for (const auto& target : step.targets) {
        const Device& device = site.inventory.at(target);
        if (isOnBusBar(device)) earlier_[device.rack].insert(step.id);
      }
      if (step.boots) disturbed_.insert(step.targets.front());
    }
    for (const auto& visit : plan.visits) {
      disturbed_.insert(visit.devices.begin(), visit.devices.end());
    }
    for (const auto& [device, change, deferred] : plan.changes) {
      if (change.field == kNvlinkTopologyField && !deferred) rejoining_.insert(device);
    }
    for (const auto& [rack, domain] : nvlinkFabricOf(site)->nvlink->racks) {
      RackReading reading = unreadRack(rack, site, providers);
      for (TrayReading& tray : reading.trays) setStanding(tray);
      if (!plan.declarations.contains(domain.leader) &&
          std::ranges::count(reading.trays, Tray::Standing::Free, &TrayReading::standing) == 0) {
        continue;
      }
      if (plan.obstacles.contains(domain.leader)) reading.frozen = "is left alone";
      racks_.push_back(std::move(reading));
    }
  }

  void assumeFactory() { std::ranges::for_each(racks_, assumeFactoryDomain); }

  void read(const std::vector<Sighting>& sightings, const Environment& environment) {
    for (const auto& [resource, seen] : sightings) {
      if (seen.facts.power == Power::Off) off_.insert(resource.device);
      if (seen.state == Observation::State::Unreachable ||
          seen.state == Observation::State::NotYetObservable) {
        silent_.insert(resource.device);
      }
    }
    holds_ = environment.store.holds();
    forEachInParallel(racks_.size(), [&](std::size_t at) { readLeader(racks_[at], environment); });
    std::vector<std::pair<TrayReading*, const RackReading*>> trays;
    for (RackReading& rack : racks_) {
      for (TrayReading& tray : rack.trays) trays.emplace_back(&tray, &rack);
    }
    forEachInParallel(trays.size(), [&](std::size_t at) {
      if (environment.interrupts > 0) throw Error("interrupted; nothing was changed");
      if (!fromFactory(*trays[at].second)) readHost(*trays[at].first, environment);
    });
    for (RackReading& rack : racks_) {
      if (fromFactory(rack)) assumeFactoryDomain(rack);
    }
  }

  /// Also forgets a futile restart once its tray is right.
  bool addSteps(Notes* notes) && {
    const auto before = plan_.steps.size();
    std::vector<Findings> findings;
    findings.reserve(racks_.size());
    for (const RackReading& rack : racks_) findings.push_back(assessRack(rack, site_));
    compareRacks(findings);
    for (std::size_t at = 0; at < racks_.size(); ++at) {
      addRack(racks_[at], findings[at]);
      if (notes != nullptr) forgetFutileRestarts(racks_[at], findings[at], *notes);
    }
    return plan_.steps.size() > before;
  }

 private:
  void setStanding(TrayReading& tray) const {
    const std::string& name = tray.device->name;
    if (!plan_.declarations.contains(name)) {
      tray.standing = Tray::Standing::Protected;
      tray.why = "is not in this plan";
    } else if (plan_.obstacles.contains(name) || declaredPower(*tray.device, site_) == Power::Off) {
      tray.standing = Tray::Standing::Lost;
    }
  }

  bool fromFactory(const RackReading& rack) const {
    return !rack.domain.trouble.empty() && busy_.contains(rack.leader) && rack.frozen.empty();
  }

  void readLeader(RackReading& rack, const Environment& environment) const {
    if (holds_.contains(rack.leader)) rack.frozen = "is held";
    if (off_.contains(rack.leader) || silent_.contains(rack.leader)) {
      rack.domain.trouble = off_.contains(rack.leader) ? "is off" : "cannot be read";
      return;
    }
    readDomain(rack, environment);
    for (Provider* provider : providers_.all()) provider->leave(rack.leader);
  }

  void readHost(TrayReading& tray, const Environment& environment) const {
    const std::string& name = tray.device->name;
    const bool free = tray.standing == Tray::Standing::Free;
    // A tray that this plan brings up, or has given up on, is not worth a connection's timeout.
    if (!off_.contains(name) && !silent_.contains(name)) readTray(tray, environment);
    if (holds_.contains(name)) {
      tray.standing = Tray::Standing::Protected;
      tray.why = "is held";
    } else if (!free && (tray.standing == Tray::Standing::Lost || !tray.gpus)) {
      tray.why.clear();
      protectIfInUse(tray, environment);
    } else if (free) {
      const auto booted = lastBootOf(name, environment.store);
      const Time now = environment.clock.now();
      const bool booting =
          tray.passing && booted && *booted <= now && now < *booted + kLongestHostBoot;
      tray.assumed = !tray.gpus && (busy_.contains(name) || booting);
    }
    for (Provider* provider : providers_.all()) provider->leave(name);
  }

  void compareRacks(std::vector<Findings>& findings) const {
    std::map<std::string, std::vector<std::size_t>> sharing;
    for (std::size_t at = 0; at < findings.size(); ++at) {
      if (!findings[at].cluster.empty()) sharing[findings[at].cluster].push_back(at);
    }
    for (const auto& [cluster, racks] : sharing) {
      if (racks.size() == 1) continue;
      for (const auto at : racks) {
        const auto& other = racks_[racks[at == racks[0] ? 1 : 0]].rack;
        findings[at] = {};
        for (const TrayReading& tray : racks_[at].trays) {
          if (tray.standing != Tray::Standing::Free) continue;
          findings[at].wrong[tray.device->name] = sharedClusterVerdict(cluster, other);
        }
      }
    }
  }

  static void forgetFutileRestarts(const RackReading& rack, const Findings& found, Notes& notes) {
    for (const TrayReading& tray : rack.trays) {
      const std::string& name = tray.device->name;
      if (tray.futile.empty() || !tray.gpus || tray.standing != Tray::Standing::Free ||
          found.wrong.contains(name)) {
        continue;
      }
      notes.editNotes(name, [](Values& values) { values.erase(kFutileNote); });
    }
  }

  /// Returns the field that shows what the tray needs, if it needs anything.
  std::optional<FieldChange> changeOf(const TrayReading& tray, const RackReading& rack,
                                      const Findings& found) const {
    const std::string& name = tray.device->name;
    const auto move = std::ranges::find(found.moves.moves, name, &Move::tray);
    if (move != found.moves.moves.end()) {
      FieldChange change{"nvlink.partition", {}, move->toName};
      if (!tray.assumed) change.from = move->from;
      if (change.from == change.to) change.to += " (made anew)";
      return change;
    }
    const auto restart = found.restarts.find(name);
    const bool rejoins = rejoining_.contains(rack.leader) && tray.gpus &&
                         tray.standing == Tray::Standing::Free && !found.wrong.contains(name);
    if (restart == found.restarts.end() && !rejoins) return std::nullopt;
    FieldChange change{"nvlink.fabric", {}, "joined"};
    if (!tray.assumed && !rejoins) change.from = "(" + restart->second.finding + ")";
    return change;
  }

  void addLeaderChanges(const RackReading& rack, const Moves& moves, bool deferred) {
    std::map<std::string, FieldChange> changes;
    for (const auto* gone : {&moves.dissolved, &moves.emptied}) {
      for (const Partition& one : *gone) changes[one.name] = {{}, partitionText(one), "(none)"};
    }
    for (const Partition& one : moves.created) {
      changes.try_emplace(one.name, FieldChange{.from = "(none)"}).first->second.to =
          partitionText(one);
    }
    for (auto& [name, change] : changes) {
      change.field = "nvlink.partitions." + (name == kDefaultName ? "default" : name);
      plan_.changes.push_back({rack.leader, std::move(change), deferred});
    }
  }

  /// The leader is written to in some of them, and is not disturbed.
  void addVisits(const std::vector<Step>& steps, const std::string& leader) {
    for (const Step& step : steps) {
      if (!isEngineStep(step, verbs::kOpenVisit)) continue;
      PlannedVisit visit{.devices = step.targets, .disruption = step.disruption};
      std::erase(visit.devices, leader);
      for (const auto& tray : visit.devices) {
        plan_.notices.push_back({tray, "for NVLink, it is restarted only if its GPUs do not join"});
      }
      plan_.visits.push_back(std::move(visit));
    }
  }

  void addRack(const RackReading& rack, Findings& found) {
    for (const auto& [device, text] : found.notices) {
      if (plan_.declarations.contains(device)) plan_.notices.push_back({device, text});
    }
    std::vector<std::string> targets;
    std::vector<std::string> changing;
    bool assumed = false;
    for (const TrayReading& tray : rack.trays) {
      const std::string& name = tray.device->name;
      if (tray.standing != Tray::Standing::Free) continue;
      const auto wrong = found.wrong.find(name);
      if (auto change = changeOf(tray, rack, found)) {
        const bool deferred = !change->from;
        plan_.changes.push_back({name, std::move(*change), deferred});
        changing.push_back(name);
        assumed = assumed || tray.assumed;
        if (std::ranges::count(found.moves.moves, name, &Move::tray) == 0) found.restarts[name];
      } else if (wrong != found.wrong.end() && !busy_.contains(name)) {
        plan_.obstacles.emplace(name, wrong->second);
        continue;
      } else if (wrong != found.wrong.end()) {
        plan_.notices.push_back({name, wrong->second.reason});
      } else if (!disturbed_.contains(name) && !tray.assumed) {
        continue;
      }
      targets.push_back(name);
    }
    if (found.moves.moves.empty() && !plan_.declarations.contains(rack.leader)) found.moves = {};
    if (found.moves.changesPartitions() || !found.moves.emptied.empty()) {
      addLeaderChanges(rack, found.moves, assumed);
      targets.push_back(rack.leader);
    }
    if (targets.empty()) return;
    Step step = arrangeStep(rack.rack, std::move(targets), changing, providers_);
    std::vector<std::string> leftAlone;
    for (const TrayReading& tray : rack.trays) {
      const std::string& name = tray.device->name;
      if (tray.standing == Tray::Standing::Lost || plan_.obstacles.contains(name)) {
        leftAlone.push_back(name);
      }
    }
    setLeftAlone(step, leftAlone);
    step.afterEnd = {earlier_[rack.rack].begin(), earlier_[rack.rack].end()};
    step.forecast = stepsFor(found, rack, true, site_, providers_);
    addVisits(step.forecast, rack.leader);
    plan_.steps.push_back(std::move(step));
  }

  Plan& plan_;
  const Site& site_;
  const Providers& providers_;
  std::set<std::string> busy_;  // The devices that the plan has steps for,
  std::set<std::string> disturbed_;
  std::set<std::string> rejoining_;  // and the leaders that it gives another topology.
  std::map<std::string, std::set<std::string>> earlier_;  // The IDs of those steps, by rack.
  std::set<std::string> off_;
  std::set<std::string> silent_;
  std::map<std::string, Hold> holds_;
  std::vector<RackReading> racks_;
};

bool managesNvlink(const Site& site) {
  const Fabric* fabric = nvlinkFabricOf(site);
  return fabric != nullptr && fabric->nvlink;
}

}  // namespace

bool addToPlan(Plan& plan, const std::vector<Sighting>& sightings, const Environment& environment) {
  if (!managesNvlink(environment.site)) return false;
  RackPlanner planner(plan, environment.site, environment.providers);
  planner.read(sightings, environment);
  return std::move(planner).addSteps(&environment.store);
}

bool addToOfflinePlan(Plan& plan, const Site& site, const Providers& providers) {
  if (!managesNvlink(site)) return false;
  RackPlanner planner(plan, site, providers);
  planner.assumeFactory();
  return std::move(planner).addSteps(nullptr);
}

}  // namespace rackform::nvlink
