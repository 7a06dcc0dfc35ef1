#include "providers/infiniband/edit_steps.hpp"

#include <algorithm>

namespace rackform::infiniband {
namespace {

constexpr Duration kBetweenLooks = std::chrono::seconds(2);
/// If no port of its own answers, a step gives other ports this long to show harm.
constexpr Duration kUnseenSweep = std::chrono::seconds(10);

}  // namespace

bool EditSteps::hasFailed(const std::string& device) {
  const std::scoped_lock lock(mutex_);
  return failed_.contains(device);
}

std::optional<Report> EditSteps::admit(const std::string& device, const Attempt& attempt) {
  if (const auto refusal = manager_.refusalOf(device); !refusal.empty())
    return Report::failed(refusal);
  if (hasFailed(device)) return Report::ready();
  if (attempt.stage == Attempt::Stage::Fresh && manager_.isBusyFor(device))
    return Report::waiting(kBetweenLooks, "another change is on its way to the ports");
  return std::nullopt;
}

Report EditSteps::giveUp(const Goal& goal, const ReadBack& found) {
  if (manager_.takesBack() && goal.edit.empty()) {
    const std::scoped_lock lock(mutex_);
    failed_[goal.edit.device] = found;
  }
  return Report::ready({}, found.detail);
}

Report EditSteps::check(const Goal& goal, const Attempt& attempt) {
  using State = ReadBack::State;
  const ReadBack found =
      goal.edit.empty()
          ? manager_.readBack(goal.ports, goal.managed, SubnetManager::Reach::EveryPort)
          : ReadBack{State::Wrong, context_.intent.device + " does not list it as it was written"};
  if (attempt.stage == Attempt::Stage::Finished && found.state != State::Right) {
    const Duration timeout = context_.intent.timeout;
    const Duration patience = found.isWrong() ? timeout : std::min(timeout, kUnseenSweep);
    if (found.state != State::Opened && context_.clock.now() < attempt.startedAt + patience)
      return Report::waiting(kBetweenLooks, "the ports are getting their keys");
    if (found.isWrong()) return giveUp(goal, found);
  }
  if (found.isWrong()) return Report::ready({}, found.detail);
  manager_.keep(goal.edit.device, found);
  return Report::done(found.detail);
}

Report EditSteps::start(const Goal& goal) {
  const std::string& device = goal.edit.device;
  if (!hasFailed(device)) {
    manager_.write(goal.edit);
    return Report::done();
  }
  const std::scoped_lock lock(mutex_);
  const ReadBack& found = failed_.at(device);
  return Report::failed(found.detail + manager_.takeBack(device, found));
}

}  // namespace rackform::infiniband
