#include "engine/run/leak_watch.hpp"

#include <algorithm>
#include <utility>

#include "engine/base/digest.hpp"
#include "engine/plan/engine_steps.hpp"
#include "engine/run/observe.hpp"

namespace rackform {

bool isForLeak(const Hold& hold) {
  return hold.by == kLeakWatch || hold.by == kLeakUnderLoad;
}

bool holdForLeak(const std::string& device, const std::string& detectors, Store& store, Time now) {
  std::string reason = "it shows a leak: " + detectors;
  const auto holds = store.holds();
  if (const auto earlier = holds.find(device); earlier != holds.end()) {
    if (isForLeak(earlier->second)) return false;
    reason += "; before that it was " + heldVerdict(earlier->second).reason;
  }
  store.hold({device}, {std::move(reason), kLeakWatch, now});
  return true;
}

bool stopsAlone(const Device& device) {
  return device.role == Role::Compute || device.role == Role::Switch || device.role == Role::Server;
}

std::optional<Step> emergencyStop(const Device& device, const Providers& providers) {
  const auto* controls = providers.capability<Controls>(device.name);
  if (controls == nullptr || !stopsAlone(device)) return std::nullopt;
  Step off = controls->switchPower(device.name, Power::Off, true, device.name + "/leak-off");
  off.summary = "power off for a leak";
  off.authority = Step::Authority::Emergency;
  off.claims.clear();
  return off;
}

void LeakWatch::notice(const std::string& device, const Facts& facts) {
  constexpr std::size_t kIdBytes = 4;
  if (facts.leak.empty()) return;
  const std::scoped_lock lock(mutex_);
  if (!answered_.insert(device).second) return;
  const Site& site = environment_.site;
  const auto detectors = environment_.safe(facts.leak);
  holdForLeak(device, detectors, environment_.store, environment_.clock.now());

  std::vector<Step> steps{
      obstacleStep(device, heldVerdict({"it shows a leak: " + detectors, kLeakWatch}))};
  if (facts.power != Power::Off && site.machines.at(device).powerOffOnLeak == true) {
    if (auto stop = emergencyStop(site.inventory.at(device), environment_.providers)) {
      stop->completes = true;  // One Ctrl-C does not leave it running.
      steps.push_back(std::move(*stop));
    }
  }
  for (auto& step : steps) {
    // A resumed plan must not take an earlier power-off in its journal for this one.
    step.id += "@" + randomHex(kIdBytes);
    steps_.push_back(std::move(step));
  }
}

void LeakWatch::noticeEnd(const Step& step, const Verdict& verdict) {
  if (step.authority != Step::Authority::Automatic || step.targets.size() != 1 ||
      (verdict.outcome != Outcome::Blocked && verdict.outcome != Outcome::Failed) ||
      verdict.reason.find("leak detector") == std::string::npos) {
    return;
  }
  const auto& device = step.targets.front();
  const auto resources = resourcesOf(environment_.providers, {device}, false);
  const auto controller = std::ranges::find(resources, false, &Resource::hosted);
  if (controller != resources.end())
    notice(device, observeOnce(*controller, Provider::Depth::Identity, environment_).facts);
}

std::vector<Step> LeakWatch::takeSteps() {
  const std::scoped_lock lock(mutex_);
  return std::exchange(steps_, {});
}

}  // namespace rackform
