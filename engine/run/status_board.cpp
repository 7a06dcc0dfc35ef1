#include "engine/run/status_board.hpp"

#include <fmt/format.h>

namespace rackform {

DeviceStatus statusAfter(const Verdict& verdict) {
  const auto phase = [&] {
    switch (verdict.outcome) {
      case Outcome::Done:
        return Phase::Converged;
      case Outcome::Interrupted:
        return Phase::Interrupted;
      case Outcome::Held:
        return Phase::Held;
      case Outcome::Quarantined:
        return Phase::Quarantined;
      case Outcome::Unreachable:
        return Phase::Unreachable;
      case Outcome::Failed:
        return Phase::Failed;
      default:
        return Phase::Blocked;
    }
  }();
  // Whoever reads a status has no use for advice to read it.
  const Remedy remedy = verdict.remedy == Remedy::Status ? Remedy::Plan : verdict.remedy;
  return {.phase = phase, .reason = verdict.reason, .remedy = remedy};
}

StatusBoard::StatusBoard(const Environment& environment, const Plan& plan,
                         std::set<std::string> foreign)
    : environment_(environment), plan_(plan), foreign_(std::move(foreign)) {
  for (const auto& visit : plan.visits) {
    for (const auto& device : visit.devices) waves_[device] = visit.wave;
  }
  for (const auto& device : plan.targets()) {
    set(device, {.phase = Phase::Waiting, .reason = "waiting for its turn"});
  }
}

void StatusBoard::show(const Step& step, Phase phase, const std::string& detail) {
  for (const auto& device : step.targets) {
    if (step.targets.size() > 1 && troubled_.contains(device)) continue;
    set(device,
        {.phase = phase, .reason = detail.empty() ? step.summary : step.summary + ": " + detail});
  }
}

void StatusBoard::settle(const Step& step, const Schedule& schedule) {
  for (const auto& device : step.targets) {
    if (const auto trouble = schedule.troubles().find(device);
        trouble != schedule.troubles().end()) {
      troubled_.insert(device);
      set(device, statusAfter(trouble->second));
    } else if (!schedule.busyWith(device)) {
      set(device, statusAfter({}));
    } else if (step.visit.empty() && !isEngineStep(step, verbs::kOpenVisit) && waves_[device] > 0) {
      set(device,
          {.phase = Phase::Waiting, .reason = fmt::format("waiting for wave {}", waves_[device])});
    }
  }
}

void StatusBoard::disown(const Step& step) {
  foreign_.insert(step.targets.begin(), step.targets.end());
}

void StatusBoard::set(const std::string& device, DeviceStatus status) {
  const auto declaration = plan_.declarations.find(device);
  if (declaration == plan_.declarations.end() || foreign_.contains(device)) return;
  if (status.phase == Phase::Waiting || status.phase == Phase::Working) {
    status.remedy = Remedy::Explain;
  }
  status.since = environment_.clock.now();
  status.declaration = declaration->second;
  changed_[device] = std::move(status);
}

void StatusBoard::flush() {
  if (changed_.empty()) return;
  environment_.store.setStatuses(changed_);
  changed_.clear();
}

}  // namespace rackform
