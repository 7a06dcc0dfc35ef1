#include "engine/workflows/burn_in/context.hpp"

#include <fmt/format.h>

#include "engine/base/names.hpp"
#include "engine/base/text.hpp"
#include "engine/plan/assessment.hpp"
#include "engine/workflows/burn_in/acceptance.hpp"
#include "engine/workflows/burn_in/steps.hpp"
#include "engine/workflows/floor/holds.hpp"
#include "engine/workflows/floor/leaks.hpp"

namespace rackform::burn_in {
namespace {

/// So many hot trays point at the rack's cooling or power, and not at themselves.
constexpr std::size_t kBreachesOfARack = 3;

}  // namespace

Context::Context(const Environment& environment)
    : environment_(environment), wiring_(environment.site) {
  for (const Provider* provider : environment.providers.all()) {
    std::ranges::move(provider->declare(), std::back_inserter(resources_));
  }
  for (const auto& [name, suite] : site().suites) {
    for (auto& stage : stagesOf(name, site())) stages_.emplace(stage.digest, stage);
  }
}

const DigestedStage* Context::stage(const std::string& digest) const {
  const auto found = stages_.find(digest);
  return found == stages_.end() ? nullptr : &found->second;
}

std::map<std::string, Verdict> Context::withdrawn(const std::vector<std::string>& trays) {
  const auto holds = store().holds();
  const auto quarantines = store().quarantines();
  std::map<std::string, Verdict> verdicts;
  for (const Device* tray : traysNamed(trays, site())) {
    const auto& name = tray->name;
    if (const auto quarantine = quarantines.find(name); quarantine != quarantines.end()) {
      verdicts[name] = {Outcome::Quarantined, describe(quarantine->second), Remedy::Lift};
    } else if (const auto hold = holds.find(name); hold != holds.end()) {
      verdicts[name] = heldVerdict(hold->second);
    } else if (auto danger = dangerIn(tray->scope(), holds)) {
      verdicts[name] = std::move(*danger);
    } else if (const std::scoped_lock lock(mutex_); withdrawn_.contains(name)) {
      verdicts[name] = withdrawn_.at(name);
    }
  }
  return verdicts;
}

std::optional<Verdict> Context::dangerIn(const std::string& scope,
                                         const std::map<std::string, Hold>& holds) {
  for (const auto& [name, hold] : holds) {
    if (!floor::isForLeak(hold)) continue;
    if (const Device* device = site().inventory.find(name);
        device != nullptr && device->scope() == scope) {
      return Verdict{Outcome::Blocked,
                     fmt::format("its rack is not loaded while {} is held for a leak", name),
                     Remedy::Status};
    }
  }
  const std::scoped_lock lock(mutex_);
  const auto& hot = breaches_[scope];
  if (hot.size() < kBreachesOfARack) return std::nullopt;
  return Verdict{Outcome::Blocked,
                 fmt::format("{} went over their temperature or power limits under load, so the "
                             "burn-in of {} was stopped; "
                             "check its cooling and power",
                             joined(foldNames({hot.begin(), hot.end()}), ","), scope),
                 Remedy::Apply};
}

void Context::withdraw(const std::string& tray, Verdict verdict) {
  const std::scoped_lock lock(mutex_);
  withdrawn_[tray] = std::move(verdict);
}

void Context::noteLeak(const std::string& tray, const std::string& text,
                       std::vector<std::string> trials) const {
  store().hold({tray}, {text + "; " + kLeakAction, kOwner, now()});
  Quarantine quarantine{text, kLeakAction, kOwner, now()};
  quarantine.serial = valueOf(withPrefix(store().notes(tray), Notes::kIdentity), "serial");
  quarantine.simulated = environment_.simulated;
  quarantine.trials = std::move(trials);
  store().updateEvidence({.quarantines = {{tray, std::move(quarantine)}}});
}

std::vector<Step> Context::stopsForLeak(const std::string& tray) const {
  const auto intent = site().machines.find(tray);
  if (intent == site().machines.end() || intent->second.powerOffOnLeak != true) return {};
  auto stop = floor::emergencyStop(site().inventory.at(tray), environment_.providers);
  if (!stop) return {};
  return {std::move(*stop)};
}

void Context::noteBreach(const Device& tray) {
  const std::scoped_lock lock(mutex_);
  breaches_[tray.scope()].insert(tray.name);
}

}  // namespace rackform::burn_in
