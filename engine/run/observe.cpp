#include "engine/run/observe.hpp"

#include <algorithm>
#include <numeric>

#include "engine/run/workers.hpp"

namespace rackform {
namespace {

constexpr int kMostLooks = 3;
constexpr Duration kLongestPause = std::chrono::minutes(1);

Observation unreachableObservation(const Environment& environment, const char* reason,
                                   Remedy remedy) {
  return {.state = Observation::State::Unreachable,
          .reason = environment.safe(reason),
          .remedy = remedy};
}

void throwIfInterrupted(const Environment& environment) {
  if (environment.interrupts > 0) throw Error("interrupted; nothing was changed");
}

}  // namespace

std::vector<Resource> resourcesOf(const Providers& providers, std::set<std::string> devices,
                                  bool withNeeds) {
  std::vector<Resource> resources;
  for (const Provider* provider : providers.all()) {
    std::ranges::move(provider->declare(), std::back_inserter(resources));
  }
  for (std::size_t known = 0; withNeeds && known < devices.size();) {
    known = devices.size();
    for (const auto& resource : resources) {
      if (resource.needs.empty() || !devices.contains(resource.device)) continue;
      for (const auto& need : resource.needs)
        devices.insert(need.devices.begin(), need.devices.end());
    }
  }
  std::erase_if(resources, [&](const Resource& one) { return !devices.contains(one.device); });
  return resources;
}

Observation observeOnce(const Resource& resource, Provider::Depth depth,
                        const Environment& environment) {
  try {
    Observation seen = environment.providers.named(resource.owner).observe(resource, depth);
    if (!seen.reason.empty()) seen.reason = environment.safe(seen.reason);
    return seen;
  } catch (const Unreachable& error) {
    auto seen = unreachableObservation(environment, error.what(), error.details().remedy);
    seen.retryAfter = error.details().retryAfter;
    return seen;
  } catch (const Error& error) {
    return unreachableObservation(environment, error.what(), Remedy::Plan);
  }
}

std::vector<Sighting> observeAll(const std::vector<Resource>& resources, Provider::Depth depth,
                                 const Environment& environment) {
  std::vector<Sighting> sightings(resources.size());
  std::vector<std::size_t> due(resources.size());
  std::iota(due.begin(), due.end(), 0);
  for (int look = 1;; ++look) {
    forEachInParallel(due.size(), [&](std::size_t at) {
      throwIfInterrupted(environment);
      const Resource& resource = resources[due[at]];
      sightings[due[at]] = {resource, observeOnce(resource, depth, environment)};
      environment.providers.named(resource.owner).leave(resource.device);
    });
    throwIfInterrupted(environment);

    Duration pause{0};
    std::erase_if(due, [&](std::size_t index) {
      const auto asked = sightings[index].observation.retryAfter;
      if (!asked || *asked > kLongestPause) return true;
      pause = std::max(pause, *asked);
      return false;
    });
    if (due.empty() || look == kMostLooks) return sightings;
    const Time resume = environment.clock.now() + pause;
    while (environment.clock.now() < resume && environment.interrupts == 0) {
      environment.clock.idleUntil(resume, std::chrono::milliseconds(100));
    }
  }
}

}  // namespace rackform
