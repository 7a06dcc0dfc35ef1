#include "engine/run/surveyor.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "engine/base/text.hpp"
#include "engine/plan/engine_steps.hpp"
#include "engine/plan/late_switches.hpp"
#include "engine/plan/planner.hpp"
#include "engine/plan/supply.hpp"
#include "engine/run/boots.hpp"
#include "engine/run/observe.hpp"
#include "engine/run/workers.hpp"

namespace rackform {
namespace {

using namespace std::chrono_literals;

constexpr Duration kPatience = 2min;

/// Until when the device, or its host, may be silent because something that it needs has only just
/// been started.
Time silentUntil(const Device& device, bool hosted, const Environment& environment) {
  constexpr Duration kControllerStart = 10min;
  constexpr Duration kDhcpRetry = 5min;
  Time until;
  const auto allow = [&](const Device* started, Duration takes) {
    if (started == nullptr) return;
    // A run on a faster clock may have left a time that lies ahead of this one.
    const auto at = lastBootOf(started->name, environment.store);
    if (at && *at <= environment.clock.now()) until = std::max(until, *at + takes);
  };
  if (hosted) allow(&device, kLongestHostBoot);
  allow(addressServiceOf(device, environment.site), kDhcpRetry);
  if (!isOnBusBar(device)) return until;
  for (const Device* shelf : shelvesOf(device, environment.site))
    allow(shelf, hosted ? kLongestHostBoot : kControllerStart);
  return until;
}

/// What one look at a device found.
struct Look {
  std::vector<Sighting> sightings;
  std::optional<Report> wait;
  bool lateSwitch = false;  // It waits only for the system of a switch that has just been started.
  std::optional<Verdict> givenUp;
};

/// A host that is off, or whose controller cannot be read yet, is a later survey's to wait for.
bool shouldBeUp(const std::vector<Sighting>& sightings) {
  return std::ranges::none_of(sightings, [](const Sighting& one) {
    const Observation& seen = one.observation;
    return !one.resource.hosted &&
           (seen.facts.power == Power::Off || seen.state == Observation::State::Unreachable ||
            seen.state == Observation::State::NotYetObservable);
  });
}

bool getsNewSystem(const std::vector<Sighting>& sightings, const Providers& providers) {
  return std::ranges::any_of(sightings, [&](const Sighting& one) {
    if (one.resource.hosted) return false;
    const auto diff = providers.named(one.resource.owner).diff(one.resource, one.observation);
    return std::ranges::any_of(diff.changes, &Change::replacesHost);
  });
}

Verdict neverCameUp(const Look& look, const Observation& host) {
  std::string stage;
  for (const auto& one : look.sightings) {
    if (stage.empty()) stage = one.observation.facts.bootStage;
  }
  return {Outcome::Unreachable,
          fmt::format("its host did not answer within {} of its boot{}: {}",
                      formatDuration(kLongestHostBoot),
                      stage.empty() ? "" : ", and its last boot stage is " + printable(stage, 80),
                      host.reason),
          host.remedy};
}

void judgeSilence(Look& look, const Device& device, Time firstLook,
                  const Environment& environment) {
  constexpr Duration kLongestRetryAfter = 1h;
  constexpr Duration kAuxCycle = 6min;  // It takes a tray's DPUs down with it.
  for (const auto& [resource, seen] : look.sightings) {
    if (seen.state != Observation::State::Unreachable || seen.remedy == Remedy::Accept) continue;
    if (resource.hosted &&
        (!shouldBeUp(look.sightings) || getsNewSystem(look.sightings, environment.providers))) {
      continue;
    }
    const Time patience = firstLook + (device.role == Role::Dpu ? kAuxCycle : kPatience);
    const Time started = silentUntil(device, resource.hosted, environment);
    if (environment.clock.now() < std::max(patience, started)) {
      look.lateSwitch =
          resource.hosted && device.role == Role::Switch && environment.clock.now() < started;
      const Duration pause = seen.retryAfter.value_or(kPatience / 4);
      look.wait = Report::waiting(std::min(pause, kLongestRetryAfter), seen.reason);
      return;
    }
    const auto booted = resource.hosted ? lastBootOf(device.name, environment.store) : std::nullopt;
    if (booted && *booted + kLongestHostBoot > firstLook) look.givenUp = neverCameUp(look, seen);
  }
}

}  // namespace

Surveyor::Surveyor(const Environment& environment, LeakWatch& leaks)
    : environment_(environment), leaks_(leaks) {
  for (const Provider* provider : environment.providers.all()) {
    for (auto& resource : provider->declare()) resources_.emplace(resource.device, resource);
  }
}

Report Surveyor::check(const Step& survey, const Attempt& attempt) {
  const auto lookAt = [&](const std::string& device) {
    Look look;
    for (auto [it, last] = resources_.equal_range(device); it != last; ++it) {
      look.sightings.push_back(
          {it->second, observeOnce(it->second, Depth::Declared, environment_)});
      leaks_.notice(device, look.sightings.back().observation.facts);
    }
    judgeSilence(look, environment_.site.inventory.at(device), attempt.firstLook, environment_);
    return look;
  };
  auto survivors = membersOf(survey);
  std::erase_if(survivors, [&](const auto& name) { return attempt.troubled.contains(name); });
  if (survivors.empty())
    return Report::ended({Outcome::Skipped, "an earlier step did not succeed"});

  // While it waits, only the device that it waits for is asked.
  if (const auto awaited = awaitedBy(survey.id); !awaited.empty()) {
    if (auto look = lookAt(awaited); look.wait) return std::move(*look.wait);
  }
  std::vector<Look> looks(survivors.size());
  forEachInParallel(looks.size(), [&](std::size_t at) { looks[at] = lookAt(survivors[at]); });

  const auto waitFor = [&](std::size_t at) {
    const std::scoped_lock lock(mutex_);
    awaited_[survey.id] = survivors[at];
    return std::move(*looks[at].wait);
  };
  std::vector<Sighting> sightings;
  std::vector<Step> obstacles;
  std::set<std::string> late;
  std::size_t lastLate = 0;
  for (std::size_t at = 0; at < looks.size(); ++at) {
    Look& look = looks[at];
    if (look.lateSwitch) {
      late.insert(survivors[at]);
      lastLate = at;
    } else if (look.wait) {
      return waitFor(at);
    }
    if (look.givenUp) {
      obstacles.push_back(obstacleStep(survivors[at], *look.givenUp));
    } else {
      std::ranges::move(look.sightings, std::back_inserter(sightings));
    }
  }
  // A success is replayed when the plan resumes, so it must not cover a device that was left out.
  const Verdict leftOut{Outcome::Skipped, "it was left out when the rest was planned",
                        Remedy::Plan};
  for (const auto& member : membersOf(survey)) {
    if (attempt.troubled.contains(member)) obstacles.push_back(obstacleStep(member, leftOut));
  }
  Report report = Report::done();
  const Site& site = environment_.site;
  auto owed = owedBoots(sightings, site, environment_.store);
  if (late.empty()) {
    report.yields = planSurvey(survey, sightings, site, environment_.providers, std::move(owed));
  } else if (auto ahead =
                 planAheadOf(late, survey, sightings, site, environment_.providers, owed)) {
    report.yields = std::move(*ahead);
  } else {
    return waitFor(lastLate);
  }
  std::ranges::move(obstacles, std::back_inserter(report.yields));
  return report;
}

std::string Surveyor::awaitedBy(const std::string& survey) {
  const std::scoped_lock lock(mutex_);
  return valueOf(awaited_, survey);
}

}  // namespace rackform
