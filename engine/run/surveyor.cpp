#include "engine/run/surveyor.hpp"

#include <algorithm>

#include "engine/base/text.hpp"
#include "engine/plan/engine_steps.hpp"
#include "engine/plan/planner.hpp"
#include "engine/run/observe.hpp"

namespace rackform {
namespace {

/// Whether a hosted resource cannot be read though nothing in `yields` would change that.
bool stillBooting(const Sighting& sighting, const std::vector<Step>& yields) {
  using State = Observation::State;
  const State state = sighting.observation.state;
  if (!sighting.resource.hosted || state == State::Present || state == State::Absent) return false;
  const auto obstacle = std::ranges::find_if(yields, [&](const Step& step) {
    return isEngineStep(step, verbs::kObstacle) && step.targets.front() == sighting.resource.device;
  });
  if (obstacle != yields.end()) return verdictOf(*obstacle).outcome == Outcome::Unreachable;
  return std::ranges::all_of(yields, [](const Step& step) { return step.owner == kEngine; });
}

}  // namespace

Surveyor::Surveyor(const Environment& environment) : environment_(environment) {
  for (const Provider* provider : environment.providers.all()) {
    for (auto& resource : provider->declare()) resources_.emplace(resource.device, resource);
  }
}

Report Surveyor::check(const Step& survey, const Attempt& attempt) {
  constexpr Duration kPatience = std::chrono::minutes(2);
  constexpr Duration kLongestBoot = std::chrono::minutes(15);
  constexpr Duration kLongestPause = std::chrono::hours(1);
  const bool patient = environment_.clock.now() < attempt.firstLook + kPatience;

  // A success is replayed when the plan resumes, so it must not cover a device that was left out.
  const Verdict leftOut{Outcome::Skipped, "it was left out when the rest was planned",
                        Remedy::Plan};
  auto survivors = membersOf(survey);
  std::erase_if(survivors, [&](const auto& name) { return attempt.troubled.contains(name); });
  if (survivors.empty())
    return Report::ended({Outcome::Skipped, "an earlier step did not succeed"});

  std::vector<Sighting> sightings;
  for (const auto& device : survivors) {
    for (auto [it, last] = resources_.equal_range(device); it != last; ++it) {
      Observation seen = observeOnce(it->second, Depth::Declared, environment_);
      // What is reached through the host may be waiting for changes that this survey will yield.
      if (seen.state == Observation::State::Unreachable && !it->second.hosted && patient) {
        const Duration pause = seen.retryAfter.value_or(kPatience / 4);
        return Report::waiting(std::min(pause, kLongestPause), seen.reason);
      }
      sightings.push_back({it->second, std::move(seen)});
    }
  }
  Report report = Report::done();
  report.yields = planSurvey(survey, sightings, environment_.site, environment_.providers);
  for (const auto& member : membersOf(survey)) {
    if (std::ranges::count(survivors, member) == 0)
      report.yields.push_back(obstacleStep(member, leftOut));
  }
  if (environment_.clock.now() >= attempt.firstLook + kLongestBoot) return report;
  for (const auto& sighting : sightings) {
    if (stillBooting(sighting, report.yields)) {
      return Report::waiting(kPatience / 4, sighting.observation.reason);
    }
  }
  return report;
}

}  // namespace rackform
