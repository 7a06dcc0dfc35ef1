#include "engine/run/flashing.hpp"

#include <algorithm>

#include "engine/run/observe.hpp"

namespace rackform {
namespace {

bool controllerSaysOff(const std::string& device, const Environment& environment) {
  return std::ranges::any_of(
      resourcesOf(environment.providers, {device}, false), [&](const Resource& resource) {
        if (resource.hosted) return false;
        const Observation seen = observeOnce(resource, Provider::Depth::Identity, environment);
        return seen.state == Observation::State::Present && seen.facts.power == Power::Off;
      });
}

}  // namespace

Flasher::Flashing askIfFlashing(const std::string& device, bool needsController,
                                const Environment& environment) {
  using State = Flasher::Flashing::State;
  Flasher::Flashing gravest;
  for (Flasher* flasher : environment.providers.capabilities<Flasher>(device)) {
    const bool controller = dynamic_cast<PowerControl*>(flasher) != nullptr;
    Flasher::Flashing answer;
    try {
      answer = flasher->flashing(device);
    } catch (const Error& error) {
      if (controller && needsController) throw;
      answer = {State::Unknown, error.what(), kAnyFlash};
    }
    if (answer.state == State::Yes) return answer;
    if (answer.longestFlash <= gravest.longestFlash) continue;
    // A controller flashes with the power off too; an operating system cannot.
    if (controller || !controllerSaysOff(device, environment)) gravest = std::move(answer);
  }
  return gravest;
}

}  // namespace rackform
