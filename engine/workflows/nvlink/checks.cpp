#include "engine/workflows/nvlink/checks.hpp"

#include <algorithm>
#include <cstdlib>
#include <utility>

#include "engine/base/text.hpp"
#include "engine/plan/engine_steps.hpp"
#include "engine/plan/rounds.hpp"
#include "engine/run/boots.hpp"
#include "engine/run/observe.hpp"
#include "engine/workflows/nvlink/steps.hpp"

namespace rackform::nvlink {
namespace {

using namespace std::chrono_literals;

constexpr Duration kTimeToJoin = 2min;
constexpr Duration kTimeToConfigure = 5min;
/// On a tray: when a restart was last asked for, in seconds, and after a space for what.
constexpr const char* kRestartNote = "nvlink.restartAsked";

std::string restartNote(Time at, const std::string& finding) {
  const auto seconds = std::chrono::floor<std::chrono::seconds>(at.time_since_epoch());
  return std::to_string(seconds.count()) + ' ' + finding;
}

/// Whether a run that ended before it could look again has just restarted it for this.
bool hadItsRestart(const std::string& tray, const std::string& finding,
                   const Environment& environment) {
  const std::string note = valueOf(environment.store.notes(tray), kRestartNote);
  const Time asked(std::chrono::seconds(std::strtoll(note.c_str(), nullptr, 10)));
  const auto booted = lastBootOf(tray, environment.store);
  return note == restartNote(asked, finding) && booted && asked <= *booted &&
         environment.clock.now() < asked + 24h;
}

Report hasJoined(const std::string& tray, Notes& notes) {
  if (notes.notes(tray).contains(kRestartNote)) {
    notes.editNotes(tray, [](Values& values) { values.erase(kRestartNote); });
  }
  return Report::done();
}

bool isTarget(const Step& step, const std::string& device) {
  return std::ranges::count(step.targets, device) > 0;
}

/// The usual case, which takes no look at the other trays.
bool showsItsPartition(const TrayReading& tray, const RackReading& rack, const Site& site) {
  if (!tray.gpus) return false;
  const Member member{tray.device->name, *tray.gpus, std::size_t(tray.device->gpus)};
  if (!findMisfits({member}).empty()) return false;
  std::vector<Guid> guids;
  guids.reserve(member.gpus.size());
  for (const Gpu& gpu : member.gpus) guids.push_back(gpu.guid);
  const Partition* partition = partitionWith(rack.domain.partitions, guids);
  const std::string declared = nvlinkPartitionOf(site, member.tray);
  return partition != nullptr && (declared.empty() || declared == partition->name) &&
         member.gpus[0].clique == std::to_string(partition->id);
}

std::vector<std::string> idsOf(const std::vector<Step>& steps) {
  std::vector<std::string> ids;
  ids.reserve(steps.size());
  for (const Step& step : steps) ids.push_back(step.id);
  return ids;
}

}  // namespace

bool Checks::mayWait(const Step& step, const std::string& what, Duration atMost) {
  const Time now = environment_.clock.now();
  const std::scoped_lock lock(mutex_);
  return now < waitingSince_.try_emplace(step.id + ' ' + what, now).first->second + atMost;
}

std::string Checks::otherRackIn(const std::string& cluster, const std::string& rack) {
  if (cluster.empty()) return {};
  const std::scoped_lock lock(mutex_);
  const std::string& first = clusters_.try_emplace(cluster, rack).first->second;
  return first == rack ? "" : first;
}

bool Checks::isOff(const Device& tray) const {
  return std::ranges::any_of(
      resourcesOf(environment_.providers, {tray.name}, false), [&](const Resource& resource) {
        return !resource.hosted &&
               observeOnce(resource, Provider::Depth::Identity, environment_).facts.power ==
                   Power::Off;
      });
}

std::optional<Report> Checks::awaitHost(const Step& step, const TrayReading& tray) {
  if (!tray.passing) return std::nullopt;
  const std::string& name = tray.device->name;
  const Time now = environment_.clock.now();
  const auto booted = lastBootOf(name, environment_.store);
  const bool booting = booted && *booted <= now && now < *booted + kLongestHostBoot;
  if (!mayWait(step, "hosts", kTimeToJoin) && !booting) return std::nullopt;
  const std::scoped_lock lock(mutex_);
  awaited_[step.id] = name;
  return Report::waiting(30s, "waiting for the host of " + name);
}

/// Fills in the reading, unless there is something to wait for.
std::optional<Report> Checks::awaitRack(const Step& step, const Attempt& attempt,
                                        RackReading& rack) {
  // While it waits, only the host that it waits for is asked.
  std::unique_lock lock(mutex_);
  const std::string awaited = std::exchange(awaited_[step.id], {});
  lock.unlock();
  if (!awaited.empty()) {
    TrayReading tray{.device = &environment_.site.inventory.at(awaited)};
    readTray(tray, environment_);
    if (auto wait = awaitHost(step, tray)) return wait;
  }
  rack = readRack(valueOf(step.arguments, "rack"), environment_);
  for (TrayReading& tray : rack.trays) {
    const std::string& name = tray.device->name;
    if (tray.gpus || !isTarget(step, name) || attempt.troubled.contains(name)) continue;
    if (isOff(*tray.device)) {
      tray.trouble = {};
    } else if (auto wait = awaitHost(step, tray)) {
      return wait;
    }
  }
  if (rack.domain.starting && !attempt.troubled.contains(rack.leader) &&
      mayWait(step, "controller", kTimeToConfigure)) {
    return Report::waiting(30s, "the controller on " + rack.leader + " " + rack.domain.trouble);
  }
  return std::nullopt;
}

void Checks::setStandings(const Step& step, const Attempt& attempt, RackReading& rack) const {
  const auto holds = environment_.store.holds();
  for (TrayReading& tray : rack.trays) {
    const std::string& name = tray.device->name;
    const bool lost = attempt.troubled.contains(name) || isLeftAlone(step, name) || !tray.gpus;
    if (holds.contains(name)) {
      tray.why = "is held";
    } else if (!isTarget(step, name) && !lost) {
      tray.why = "is not in this plan";
    } else if (attempt.troubled.contains(name) || !isTarget(step, name)) {
      protectIfInUse(tray, environment_);
    }
    if (!tray.why.empty()) tray.standing = Tray::Standing::Protected;
  }
  if (holds.contains(rack.leader)) rack.frozen = "is held";
  if (attempt.troubled.contains(rack.leader)) rack.frozen = "did not come through";
}

Report Checks::arrange(const Step& step, const Attempt& attempt) {
  const Site& site = environment_.site;
  RackReading rack;
  if (auto wait = awaitRack(step, attempt, rack)) return std::move(*wait);
  setStandings(step, attempt, rack);
  Findings found = assessRack(rack, site);
  // A tray that is wrong is not moved, but may be at work in a partition that is to go.
  const auto wrong = found.wrong;
  if (!found.moves.dissolved.empty() && !wrong.empty()) {
    for (TrayReading& tray : rack.trays) {
      if (wrong.contains(tray.device->name)) protectIfInUse(tray, environment_);
    }
    found = assessRack(rack, site);
  }

  const auto changing = changingIn(step);
  const auto unplanned = [&](const Move& move) { return !changing.contains(move.tray); };
  if (!isTarget(step, rack.leader)) found.moves.emptied.clear();
  if (std::ranges::any_of(found.moves.moves, unplanned) ||
      (found.moves.changesPartitions() && !isTarget(step, rack.leader))) {
    rack.frozen = "would change more than the plan showed";
    found = assessRack(rack, site);
  }
  found.wrong.insert(wrong.begin(), wrong.end());
  for (auto& [name, misfit] : std::exchange(found.restarts, {})) {
    if (changing.contains(name)) {
      found.restarts[name] = std::move(misfit);
    } else if (mayWait(step, "cliques", kTimeToJoin)) {
      return Report::waiting(30s, name + ": " + misfit.finding);
    } else {
      found.wrong[name] = verdictOf(misfit);
    }
  }
  if (const auto other = otherRackIn(found.cluster, rack.rack); !other.empty()) {
    const Verdict shared = sharedClusterVerdict(found.cluster, other);
    found = {};
    for (const auto& name : step.targets) found.wrong[name] = shared;
  }

  Report report = Report::done();
  report.yields = stepsFor(found, rack, false, site, environment_.providers);
  const bool changes = !report.yields.empty();
  for (const auto& [name, verdict] : found.wrong) {
    report.yields.push_back(obstacleStep(name, verdict));
  }
  if (!changes) return report;
  // Only the whole rack shows whether two partitions share a clique.
  std::vector<std::string> trays = step.targets;
  std::erase(trays, rack.leader);
  if (trays.empty()) return report;
  Step last = arrangeStep(rack.rack, std::move(trays), {}, environment_.providers);
  last.afterEnd = idsOf(report.yields);
  report.yields.push_back(std::move(last));
  return report;
}

Report Checks::idle(const std::string& tray) const {
  auto* reader = environment_.providers.capability<HostReader>(tray);
  if (reader == nullptr) throw Error("it has no host address");
  const auto processes = reader->readHost(tray).gpuProcesses;
  if (processes.empty()) return Report::done();
  const auto why = "the GPUs of " + tray + " are in use by " + joined(processes, ", ");
  return Report::ended({Outcome::Blocked, why, Remedy::Apply});
}

/// With what every boot undoes, and another look at the clique.
std::vector<Step> Checks::restartOf(const Device& tray) const {
  const Providers& providers = environment_.providers;
  DeviceChanges undone{.device = &tray, .host = Power::On};
  for (const Resource& resource : resourcesOf(providers, {tray.name}, false)) {
    const Observation seen = observeOnce(resource, Provider::Depth::Declared, environment_);
    if (seen.state == Observation::State::Unreachable) throw Unreachable(seen.reason, {});
    for (Change& change : providers.named(resource.owner).diff(resource, seen).afterBoot) {
      undone.changes.push_back({.change = std::move(change), .hosted = resource.hosted});
    }
  }
  auto steps = providers.capability<PowerControl>(tray.name)->activate(
      tray.name, Activation::Reboot, Power::On, tray.name + "/nvlink-restart");
  const auto restart = idsOf(steps);
  DeviceSteps again = planRounds(undone, providers);
  again.quiet.push_back(joinStep(tray, false, providers));
  for (auto* part : {&again.quiet, &again.disturbing}) {
    for (Step& step : *part) {
      std::ranges::copy(restart, std::back_inserter(step.after));
      steps.push_back(std::move(step));
    }
  }
  return steps;
}

Report Checks::join(const Step& step) {
  const Site& site = environment_.site;
  const Device& device = site.inventory.at(step.targets.front());
  TrayReading own{.device = &device};
  readTray(own, environment_);
  if (auto wait = awaitHost(step, own)) return std::move(*wait);
  if (!own.gpus) return Report::ended(own.trouble);

  RackReading rack = unreadRack(device.rack, site, environment_.providers);
  const auto alone = findMisfits({{device.name, *own.gpus, std::size_t(device.gpus)}});
  if (!alone.empty() && alone.begin()->second.stale && mayWait(step, "clique", kTimeToJoin)) {
    return Report::waiting(30s, alone.begin()->second.finding);
  }
  readDomain(rack, environment_);
  if (showsItsPartition(own, rack, site)) return hasJoined(device.name, environment_.store);
  for (TrayReading& tray : rack.trays) {
    if (tray.device == &device) {
      tray = own;
      tray.futile.clear();
      continue;
    }
    if (alone.empty()) readTray(tray, environment_);
    tray.standing = Tray::Standing::Lost;
  }
  rack.frozen = "no longer shows them there";
  const Findings found = assessRack(rack, site);
  if (!found.wrong.empty()) return Report::ended(found.wrong.begin()->second);
  if (found.restarts.empty()) return hasJoined(device.name, environment_.store);
  const Misfit& misfit = found.restarts.begin()->second;
  if (mayWait(step, "clique", kTimeToJoin)) return Report::waiting(30s, misfit.finding);
  if (step.disruption >= Activation::Reboot &&
      !hadItsRestart(device.name, misfit.finding, environment_)) {
    if (Report busy = idle(device.name); busy.state != Report::State::Done) return busy;
    environment_.store.editNotes(device.name, [&](Values& notes) {
      notes[kRestartNote] = restartNote(environment_.clock.now(), misfit.finding);
    });
    Report report = Report::done(misfit.finding + ", so it is restarted");
    report.yields = restartOf(device);
    return report;
  }
  environment_.store.editNotes(device.name, [&](Values& notes) {
    notes[kFutileNote] = misfit.finding;
    notes.erase(kRestartNote);
  });
  return Report::ended(verdictOf(misfit));
}

}  // namespace rackform::nvlink
