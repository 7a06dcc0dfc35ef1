#include "engine/workflows/floor/waits.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "engine/base/text.hpp"
#include "engine/run/flashing.hpp"
#include "engine/run/observe.hpp"
#include "engine/run/workers.hpp"
#include "engine/workflows/floor/scene.hpp"

namespace rackform::floor {
namespace {

using namespace std::chrono_literals;

constexpr const char* kWaiter = "floor";
constexpr const char* kNoFlash = "no-flash";
constexpr const char* kDischarge = "discharge";
constexpr const char* kSupplied = "supplied";
constexpr const char* kAwaitController = "await-controller";
constexpr const char* kAwaitSystem = "await-system";

// NVIDIA's figures for the cold restart of a rack.
constexpr Duration kDischargeTime = 180s;
constexpr Duration kLongestStart = 10min;

Step waitStep(const char* verb, std::string id, std::string summary, const Devices& targets,
              Duration estimate) {
  return {.id = std::move(id),
          .owner = kWaiter,
          .verb = verb,
          .summary = std::move(summary),
          .targets = namesOf(targets),
          .estimate = estimate,
          .writes = false};
}

Names devicesOf(const Step& step) {
  Names names = split(valueOf(step.arguments, "devices"), ',');
  std::erase(names, "");
  return names;
}

class Waiter final : public StepOwner {
 public:
  explicit Waiter(const Environment& environment) : environment_(environment) {
    for (const Provider* provider : environment.providers.all()) {
      for (auto& resource : provider->declare()) resources_.emplace(resource.device, resource);
    }
  }

  std::string_view name() const override { return kWaiter; }

  Report check(const Step& step, const Attempt& attempt) override {
    const Duration waited = environment_.clock.now() - attempt.firstLook;
    if (step.verb == kNoFlash) return awaitNoFlash(step, waited);
    if (step.verb == kSupplied) return countSupply(step);
    if (step.verb != kDischarge) return awaitAnswer(step, waited);
    return waited < kDischargeTime ? Report::waiting(kDischargeTime - waited, {}) : Report::done();
  }
  Report start(const Step& step, const Attempt& attempt) override { return check(step, attempt); }
  Report poll(const Step& step, const Attempt& attempt) override { return check(step, attempt); }

 private:
  /// Null if nothing is reached in that way.
  const Resource* resourceOf(const std::string& device, bool hosted) const {
    for (auto [it, last] = resources_.equal_range(device); it != last; ++it) {
      if (it->second.hosted == hosted) return &it->second;
    }
    return nullptr;
  }

  Report awaitNoFlash(const Step& step, Duration waited) const {
    using State = Flasher::Flashing::State;
    const Names fed = devicesOf(step);
    std::vector<Flasher::Flashing> answers(fed.size());
    forEachInParallel(fed.size(), [&](std::size_t at) {
      answers[at] = askIfFlashing(fed[at], false, environment_);
      for (Provider* provider : environment_.providers.all()) provider->leave(fed[at]);
    });
    Report report = Report::done();
    for (std::size_t at = 0; at < fed.size(); ++at) {
      const auto& [state, detail, longest] = answers[at];
      if (state == State::Yes) {
        return Report::ended(
            {Outcome::Blocked, fmt::format("{} is flashing: {}", fed[at], detail), Remedy::Status});
      }
      if (state != State::Unknown || waited >= longest) continue;
      report = Report::waiting(std::min<Duration>(longest - waited, 3min),
                               fmt::format("cannot tell whether {} is flashing, so waiting out {}",
                                           fed[at], formatDuration(longest)));
    }
    return report;
  }

  Report countSupply(const Step& step) const {
    const Names sources = devicesOf(step);
    const auto on = std::ranges::count_if(sources, [&](const std::string& source) {
      const Resource& resource = *resourceOf(source, false);
      const Sight sight = lookAt(resource, false, environment_);
      environment_.providers.named(resource.owner).leave(source);
      return sight.unread ? step.arguments.contains("trusting") : sight.serves();
    });
    if (on >= std::stoi(step.arguments.at("minimum"))) return Report::done();
    return Report::ended(
        {Outcome::Blocked,
         on == 0 ? "none is in service" : fmt::format("only {} came into service", on),
         Remedy::Status});
  }

  Report awaitAnswer(const Step& step, Duration waited) const {
    const Resource* resource = resourceOf(step.targets.front(), step.verb == kAwaitSystem);
    if (resource == nullptr) return Report::done();
    const auto seen = observeOnce(*resource, Provider::Depth::Identity, environment_);
    if (seen.state != Observation::State::Unreachable) return Report::done();
    if (waited < kLongestStart) return Report::waiting(30s, {});
    return Report::ended(
        {Outcome::Unreachable,
         fmt::format("no answer within {}: {}", formatDuration(kLongestStart), seen.reason),
         seen.remedy});
  }

  const Environment& environment_;
  std::multimap<std::string, Resource> resources_;
};

}  // namespace

Step noFlashStep(std::string id, const Devices& shelves, const Devices& fed) {
  Step step = waitStep(kNoFlash, std::move(id), "make sure that nothing in the rack is flashing",
                       shelves, 2s);
  step.arguments["devices"] = joined(namesOf(fed), ",");
  return step;
}

Step dischargeStep(std::string id, const Devices& shelves) {
  return waitStep(kDischarge, std::move(id), "let the rack discharge", shelves, kDischargeTime);
}

Step suppliedStep(std::string id, const Devices& fed, const Supply& supply, bool trusting) {
  Step step = waitStep(
      kSupplied, std::move(id),
      fmt::format("wait for {} of {}", supply.minimum, foldedNames(supply.sources)), fed, 2s);
  step.arguments = {{"devices", joined(namesOf(supply.sources), ",")},
                    {"minimum", std::to_string(supply.minimum)}};
  if (trusting) step.arguments["trusting"] = "true";
  return step;
}

Step awaitControllerStep(std::string id, const Device& device) {
  return waitStep(kAwaitController, std::move(id), "wait for its BMC", {&device}, 3min);
}

Step awaitSystemStep(std::string id, const Device& device) {
  return waitStep(kAwaitSystem, std::move(id), "wait for its system", {&device}, 3min);
}

std::unique_ptr<Provider> makeWaiter(const Environment& environment) {
  return std::make_unique<Waiter>(environment);
}

}  // namespace rackform::floor
