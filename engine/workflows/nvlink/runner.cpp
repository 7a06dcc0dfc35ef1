#include "engine/workflows/nvlink/runner.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "engine/workflows/nvlink/checks.hpp"
#include "engine/workflows/nvlink/steps.hpp"

namespace rackform::nvlink {
namespace {

using namespace std::chrono_literals;
using Action = NvlinkController::Action;

/// The controller's list of partitions lags behind its jobs.
constexpr Duration kShowsWithin = 30s;
constexpr Duration kLongestAction = 10min;
constexpr int kMostTries = 3;

/// Ready if the write has yet to be made.
Report compare(const Action& action, const Step& step, const std::optional<Partition>& seen) {
  if (!seen) {
    if (action.kind == Action::Kind::Add) return Report::movedOn("the partition has gone");
    return action.kind == Action::Kind::Create ? Report::ready() : Report::done();
  }
  if (seen->name != action.partition.name) {
    return Report::movedOn(fmt::format("partition {} is now '{}'", seen->id, seen->name));
  }
  if (action.kind == Action::Kind::Delete) {
    const bool grew = std::ranges::any_of(seen->gpus, [&](const auto& gpu) {
      return !step.expected.contains(std::to_string(gpu.first));
    });
    return grew ? Report::movedOn("it has GPUs that it was not expected to") : Report::ready();
  }
  const bool done = action.kind == Action::Kind::Create ||
                    seen->gpus.contains(action.gpu) == (action.kind == Action::Kind::Add);
  return done ? Report::done() : Report::ready();
}

class PartitionRunner final : public StepOwner {
 public:
  explicit PartitionRunner(const Environment& environment)
      : environment_(environment), checks_(environment) {}

  std::string_view name() const override { return kOwner; }

  Report check(const Step& step, const Attempt& attempt) override {
    if (step.verb == verb::kArrange) return checks_.arrange(step, attempt);
    if (step.verb == verb::kIdle) return checks_.idle(step.targets.front());
    if (step.verb == verb::kJoin) return checks_.join(step);
    Report report = look(step);
    if (report.state != Report::State::Ready) return report;
    if (attempt.stage != Attempt::Stage::Fresh) {
      return sinceStart(attempt) < kShowsWithin
                 ? Report::waiting(3s, "waiting for the controller to show it")
                 : report;
    }
    const std::string leader = leaderOf(step);
    if (environment_.store.holds().contains(leader)) {
      return Report::ended({Outcome::Blocked, leader + " is held", Remedy::Status});
    }
    // The visit's own check may be hours old, if a saved plan has been resumed.
    for (const auto& tray : cutOffBy(step)) {
      if (Report busy = checks_.idle(tray); busy.state != Report::State::Done) return busy;
    }
    auto hazard = controllerOf(step).hazardOf(leader);
    if (!hazard) return report;
    return Report::ended({Outcome::Blocked, leader + ": " + hazard->reason, Remedy::Status});
  }

  Report start(const Step& step, const Attempt& /*attempt*/) override {
    const Action action = actionOf(step);
    if (action.kind == Action::Kind::Create) {
      environment_.store.editNotes(leaderOf(step), [&](Values& notes) {
        notes[kMadeNote + std::to_string(action.partition.id)] = action.partition.name;
      });
    }
    std::string job = controllerOf(step).request(leaderOf(step), action);
    return job.empty() ? Report::done() : Report::running(std::move(job), 2s);
  }

  Report poll(const Step& step, const Attempt& attempt) override {
    const auto progress = controllerOf(step).follow(leaderOf(step), attempt.token);
    if (progress.running && sinceStart(attempt) < kLongestAction) {
      return Report::running(attempt.token, 5s);
    }
    if (progress.running) return Report::failed("the controller's job did not end");
    // An action can take effect and still report an error.
    if (progress.failure.empty() || look(step).state == Report::State::Done) return Report::done();
    // A GPU that has only just left its partition may be refused for a moment.
    return attempt.writes < kMostTries ? Report::ready({}, progress.failure)
                                       : Report::failed(progress.failure);
  }

 private:
  static std::string leaderOf(const Step& step) { return valueOf(step.arguments, "leader"); }

  Duration sinceStart(const Attempt& attempt) const {
    return environment_.clock.now() - attempt.startedAt;
  }

  NvlinkController& controllerOf(const Step& step) const {
    auto* controller = environment_.providers.capability<NvlinkController>(leaderOf(step));
    if (controller == nullptr) throw Error(leaderOf(step) + " no longer leads its rack's NVLink");
    return *controller;
  }

  Report look(const Step& step) const {
    const Action action = actionOf(step);
    return compare(action, step,
                   controllerOf(step).readPartition(leaderOf(step), action.partition.id));
  }

  const Environment& environment_;
  Checks checks_;
};

}  // namespace

std::unique_ptr<Provider> makeRunner(const Environment& environment) {
  return std::make_unique<PartitionRunner>(environment);
}

}  // namespace rackform::nvlink
