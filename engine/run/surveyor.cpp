#include "engine/run/surveyor.hpp"

#include "engine/base/text.hpp"
#include "engine/plan/planner.hpp"
#include "engine/run/observe.hpp"

namespace rackform {

Surveyor::Surveyor(const Environment& environment) : environment_(environment) {
  for (const Provider* provider : environment.providers.all()) {
    for (auto& resource : provider->declare()) resources_.emplace(resource.device, resource);
  }
}

Report Surveyor::check(const Step& survey, const Attempt& attempt) {
  constexpr Duration kPatience = std::chrono::minutes(2);
  constexpr Duration kLongestPause = std::chrono::hours(1);
  const bool patient = environment_.clock.now() < attempt.firstLook + kPatience;

  std::vector<Sighting> sightings;
  for (const auto& device : split(attempt.inputs.at(kSurvivors), ',')) {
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
  return report;
}

}  // namespace rackform
