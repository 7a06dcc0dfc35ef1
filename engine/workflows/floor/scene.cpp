#include "engine/workflows/floor/scene.hpp"

#include <set>

#include "engine/run/observe.hpp"
#include "engine/run/workers.hpp"

namespace rackform::floor {
namespace {

using FlashState = Flasher::Flashing::State;

/// For a device that cannot even say how long its flashes take.
constexpr Duration kAnyFlash = std::chrono::minutes(15);

}  // namespace

Sight lookAt(const Resource& resource, const Environment& environment) {
  const Role role = environment.site.inventory.at(resource.device).role;
  const bool supplier = role == Role::PowerShelf || role == Role::Cooling;
  const Observation seen = observeOnce(
      resource, supplier ? Provider::Depth::Declared : Provider::Depth::Identity, environment);
  Sight sight{.facts = seen.facts};
  sight.facts.leak = environment.safe(sight.facts.leak);
  if (seen.state != Observation::State::Present) {
    const bool silent = seen.state == Observation::State::Unreachable;
    sight.unread = {silent ? Outcome::Unreachable : Outcome::Blocked, seen.reason, seen.remedy};
    sight.facts.power.reset();
    return sight;
  }
  if (supplier) {
    const Diff diff = environment.providers.named(resource.owner).diff(resource, seen);
    if (diff.obstacle) sight.unfit = environment.safe(diff.obstacle->reason);
  }
  // Only the controller is asked here. The executor asks the rest before it cuts anything.
  auto* power = environment.providers.capability<PowerControl>(resource.device);
  try {
    const auto flashing = power == nullptr ? Flasher::Flashing{} : power->flashing(resource.device);
    if (flashing.state == FlashState::Yes) sight.flash = environment.safe(flashing.detail);
  } catch (const Error&) {  // The executor waits that out.
  }
  return sight;
}

Scene look(const Devices& devices, const Environment& environment) {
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
    scene.sights.at(resource.device) = lookAt(resource, environment);
    environment.providers.named(resource.owner).leave(resource.device);
  });
  scene.leases.merge(store.foreignLeases());
  scene.holds = store.holds();
  scene.openRecords = store.openRecords();
  scene.now = environment.clock.now();
  return scene;
}

Flasher::Flashing askIfFlashing(const std::string& device, const Providers& providers) {
  Flasher::Flashing gravest;
  for (Flasher* flasher : providers.capabilities<Flasher>(device)) {
    try {
      auto answer = flasher->flashing(device);
      if (answer.state == FlashState::Yes) return answer;
      if (answer.state == FlashState::Unknown) gravest = std::move(answer);
    } catch (const Error& error) {
      gravest = {FlashState::Unknown, error.what(), kAnyFlash};
    }
  }
  return gravest;
}

}  // namespace rackform::floor
