#include "engine/workflows/floor/scene.hpp"

#include <algorithm>
#include <set>

#include "engine/plan/supply.hpp"
#include "engine/run/observe.hpp"
#include "engine/run/workers.hpp"

namespace rackform::floor {
namespace {

using FlashState = Flasher::Flashing::State;

/// What the site asks and the device lacks, for which the remedy is to explain, is no fault.
std::string whyUnfit(const Resource& resource, const Environment& environment) {
  const Observation seen = observeOnce(resource, Provider::Depth::Declared, environment);
  if (seen.state == Observation::State::Unreachable) return seen.reason;
  const auto obstacle = environment.providers.named(resource.owner).diff(resource, seen).obstacle;
  return obstacle && obstacle->remedy != Remedy::Explain ? environment.safe(obstacle->reason) : "";
}

}  // namespace

Sight lookAt(const Resource& resource, bool toRestart, const Environment& environment) {
  const Observation seen = observeOnce(resource, Provider::Depth::Identity, environment);
  Sight sight{.facts = seen.facts};
  sight.facts.leak = environment.safe(sight.facts.leak);
  if (seen.state != Observation::State::Present) {
    const bool silent = seen.state == Observation::State::Unreachable;
    sight.unread = {silent ? Outcome::Unreachable : Outcome::Blocked, seen.reason, seen.remedy};
    sight.facts.power.reset();
    return sight;
  }
  if (toRestart || isSupplier(environment.site.inventory.at(resource.device)))
    sight.unfit = whyUnfit(resource, environment);
  // Only the controller is asked here. The executor asks the rest before it cuts anything.
  auto* power = environment.providers.capability<PowerControl>(resource.device);
  try {
    const auto flashing = power == nullptr ? Flasher::Flashing{} : power->flashing(resource.device);
    if (flashing.state == FlashState::Yes) sight.flash = environment.safe(flashing.detail);
  } catch (const Error&) {  // The executor waits that out.
  }
  return sight;
}

Scene look(const Devices& devices, const Environment& environment, const Devices& toRestart) {
  Store& store = environment.store;
  Scene scene{.leases = store.foreignLeases(), .journalPosition = store.journalPosition()};
  const Names names = namesOf(devices);
  auto resources = resourcesOf(environment.providers, {names.begin(), names.end()}, false);
  std::set<std::string> seen;
  std::erase_if(resources,
                [&](const Resource& one) { return one.hosted || !seen.insert(one.device).second; });
  for (const auto& name : names)
    scene.sights[name].unread = {Outcome::Blocked, "it has no management controller"};

  forEachInParallel(resources.size(), [&](std::size_t at) {
    if (environment.interrupts > 0) throw Error("interrupted; nothing was changed");
    const Resource& resource = resources[at];
    const bool restarts = std::ranges::count(toRestart, resource.device, &Device::name) > 0;
    scene.sights.at(resource.device) = lookAt(resource, restarts, environment);
    environment.providers.named(resource.owner).leave(resource.device);
  });
  scene.leases.merge(store.foreignLeases());
  scene.holds = store.holds();
  scene.openRecords = store.openRecords();
  scene.now = environment.clock.now();
  return scene;
}

}  // namespace rackform::floor
