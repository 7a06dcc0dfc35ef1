#include "engine/plan/rounds.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <utility>

#include "engine/plan/engine_steps.hpp"
#include "engine/plan/graph.hpp"

namespace rackform {
namespace {

using StepIds = std::vector<std::string>;

void appendIds(StepIds& ids, const StepIds& more) {
  for (const auto& id : more) {
    if (std::ranges::find(ids, id) == ids.end()) ids.push_back(id);
  }
}

class RoundPlanner {
 public:
  RoundPlanner(const DeviceChanges& device, const Providers& providers)
      : name_(device.device->name), providers_(providers), host_(device.host) {
    std::vector<Step> order;
    for (const auto& [change, needs] : device.changes) {
      Step& node = order.emplace_back(Step{.id = name_ + "/" + change.key});
      for (const auto& key : change.afterWritten) node.after.push_back(name_ + "/" + key);
      for (const auto& key : change.afterActive) node.after.push_back(name_ + "/" + key);
      progress_[change.key];
    }
    for (const auto position : dependencyOrder(order)) todo_.push_back(&device.changes[position]);
  }

  DeviceSteps run() && {
    for (int round = 1; !todo_.empty(); ++round) {
      std::erase_if(todo_, [&](const NeedyChange* next) { return tryToWrite(*next); });
      if (!waiting_.empty()) activate(round);
    }
    return std::move(steps_);
  }

 private:
  /// The steps after which a change is written, and in effect; unset until it is.
  struct Progress {
    std::optional<StepIds> written;
    std::optional<StepIds> active;
    bool disturbs = false;
  };

  bool gather(const std::vector<std::string>& keys, std::optional<StepIds> Progress::* stage,
              StepIds& after, bool& disturbs) const {
    for (const auto& key : keys) {
      const auto found = progress_.find(key);
      if (found == progress_.end()) continue;
      const auto& ids = found->second.*stage;
      if (!ids) return false;
      appendIds(after, *ids);
      disturbs = disturbs || found->second.disturbs;
    }
    return true;
  }

  bool tryToWrite(const NeedyChange& next) {
    const Change& change = next.change;
    StepIds after;
    bool disturbs = change.disturbs || change.rackWide || !change.bundle.empty() ||
                    change.activation != Activation::None;
    if (!gather(change.afterWritten, &Progress::written, after, disturbs) ||
        !gather(change.afterActive, &Progress::active, after, disturbs)) {
      return false;
    }
    if (disturbs) appendIds(after, lastRound_);
    for (const auto& need : next.needs) {
      after.push_back(steps_.gates.emplace_back(gateStep(need)).id);
    }
    Progress& progress = progress_[change.key];
    progress.disturbs = disturbs;
    progress.written = follow(change.write, after, disturbs);
    if (change.leavesHost) host_ = change.leavesHost;
    if (change.activation == Activation::None) {
      progress.active = follow(change.verify, *progress.written, disturbs);
      if (disturbs) appendIds(thisRound_, progress.active.value_or(StepIds{}));
    } else {
      waiting_.push_back(&change);
      appendIds(thisRound_, progress.written.value_or(StepIds{}));
    }
    return true;
  }

  /// Adds the step, if there is one, and returns what the next must wait for.
  StepIds follow(const std::optional<Step>& step, const StepIds& after, bool disturbs) {
    if (!step) return after;
    Step& added = (disturbs ? steps_.disturbing : steps_.quiet).emplace_back(*step);
    appendIds(added.after, after);
    return {added.id};
  }

  /// An aux power cycle restarts everything; the other two do not cover each other.
  std::vector<Activation> coveringActivations() const {
    const auto wanted = [&](Activation activation) {
      return std::ranges::any_of(waiting_,
                                 [&](const Change* one) { return one->activation == activation; });
    };
    if (wanted(Activation::AuxCycle)) return {Activation::AuxCycle};
    std::vector<Activation> activations{Activation::BmcRestart, Activation::Reboot};
    std::erase_if(activations, [&](Activation activation) { return !wanted(activation); });
    return activations;
  }

  void activate(int round) {
    const auto* power = providers_.capability<PowerControl>(name_);
    if (power == nullptr) throw Error("no provider can restart " + name_);
    StepIds after = std::exchange(thisRound_, {});
    const auto prefix = fmt::format("{}/activate-{}", name_, round);
    for (const auto activation : coveringActivations()) {
      StepIds added;
      for (auto& step : power->activate(name_, activation, host_, prefix)) {
        if (step.after.empty()) appendIds(step.after, after);
        added.push_back(step.id);
        steps_.disturbing.push_back(std::move(step));
      }
      after = std::move(added);
      if (activation != Activation::BmcRestart) host_ = Power::On;
    }
    // One at a time, since a verification may yield one more activation.
    for (const Change* change : waiting_) after = follow(change->verify, after, true);
    for (const Change* change : std::exchange(waiting_, {})) progress_[change->key].active = after;
    lastRound_ = std::move(after);
  }

  const std::string& name_;
  const Providers& providers_;
  std::optional<Power> host_;
  std::vector<const NeedyChange*> todo_;
  std::vector<const Change*> waiting_;
  std::map<std::string, Progress> progress_;
  StepIds thisRound_;
  StepIds lastRound_;
  DeviceSteps steps_;
};

}  // namespace

DeviceSteps planRounds(const DeviceChanges& device, const Providers& providers) {
  return RoundPlanner(device, providers).run();
}

}  // namespace rackform
