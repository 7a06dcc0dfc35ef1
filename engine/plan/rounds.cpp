#include "engine/plan/rounds.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <utility>

#include "engine/plan/engine_steps.hpp"
#include "engine/plan/graph.hpp"
#include "engine/plan/supply.hpp"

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
      : device_(device), name_(device.device->name), providers_(providers), host_(device.host) {
    std::vector<Step> order;
    for (const auto& one : device.changes) {
      const Change& change = one.change;
      Step& node = order.emplace_back(Step{.id = name_ + "/" + change.key});
      for (const auto& key : change.afterWritten) node.after.push_back(name_ + "/" + key);
      for (const auto& key : change.afterActive) node.after.push_back(name_ + "/" + key);
      progress_[change.key];
    }
    for (const auto position : dependencyOrder(order)) todo_.push_back(&device.changes[position]);
  }

  DeviceSteps run() && {
    std::vector<const NeedyChange*> last;
    std::erase_if(todo_, [&](const NeedyChange* one) {
      if (one->change.lostAtBoot) last.push_back(one);
      return one->change.lostAtBoot;
    });
    for (int round = 1; !todo_.empty(); ++round) {
      const auto before = todo_.size();
      std::erase_if(todo_, [&](const NeedyChange* next) { return tryToWrite(*next); });
      if (todo_.size() == before && waiting_.empty())
        throw Error("a change to " + name_ + " waits for one that every boot undoes");
      if (!waiting_.empty()) activate(round);
    }
    for (const NeedyChange* next : last) tryToWrite(*next);
    holdBackLastBoot();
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

  bool bootsAnImage() const {
    return std::ranges::any_of(device_.changes,
                               [](const auto& one) { return one.change.bootsFrom.has_value(); });
  }

  bool tryToWrite(const NeedyChange& next) {
    const Change& change = next.change;
    if (change.leavesHost == Power::On && change.activation == Activation::None && bootsAnImage()) {
      // The boot that activates the image also switches the host on.
      progress_[change.key] = {.written = StepIds{}, .active = StepIds{}};
      return true;
    }
    StepIds after;
    bool disturbs = rackform::disturbs(change);
    if (!gather(change.afterWritten, &Progress::written, after, disturbs) ||
        !gather(change.afterActive, &Progress::active, after, disturbs)) {
      return false;
    }
    if (change.lostAtBoot) {
      appendIds(after, booted_);
      disturbs = disturbs || bootDisturbs_;
    }
    if (disturbs) appendIds(after, lastRound_);
    for (const auto& need : next.needs) {
      after.push_back(steps_.gates.emplace_back(gateStep(need)).id);
    }
    Progress& progress = progress_[change.key];
    progress.disturbs = disturbs;
    const bool powersOn = change.write && change.leavesHost == Power::On;
    progress.written =
        powersOn ? powerOn(*change.write, after, disturbs) : follow(change.write, after, disturbs);
    if (change.leavesHost) host_ = change.leavesHost;
    const bool usesHost = next.hosted && !disturbs && change.write;
    if (usesHost) onHost_.push_back(change.write->id);
    if (change.activation == Activation::None) {
      progress.active = follow(change.verify, *progress.written, disturbs);
      if (disturbs) appendIds(thisRound_, progress.active.value_or(StepIds{}));
      if (powersOn) reportSupply(*progress.active);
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

  StepIds powerOn(Step step, StepIds after, bool disturbs) {
    step.boots = true;
    const auto guided = guideFor(step.id);
    if (guided)
      after = bootFrom(guided->from, step.id, follow(guided->before, after, disturbs), disturbs);
    after = follow(step, after, disturbs);
    if (!disturbs) appendIds(onHost_, after);
    // After an activation it finds the host on already.
    if (!guided && (host_ != Power::On || lastBoot_.empty())) lastBoot_ = after;
    if (guided) after = follow(guided->after, after, disturbs);
    bootDisturbs_ = disturbs;
    return booted_ = after;
  }

  std::optional<BootGuide::Boot> guideFor(const std::string& prefix) {
    const auto* guide = providers_.capability<BootGuide>(name_);
    if (guide == nullptr) return std::nullopt;
    auto boot = guide->guide(name_, prefix);
    lastBoot_ = {boot.before.id};
    return boot;
  }

  StepIds bootFrom(NetworkBoot from, const std::string& prefix, const StepIds& after,
                   bool disturbs) {
    const auto* controls = providers_.capability<Controls>(name_);
    if (controls == nullptr) throw Error("no provider can boot " + name_ + " from the network");
    return follow(controls->bootOnce(name_, from, prefix + "/boot-once"), after, disturbs);
  }

  void reportSupply(const StepIds& after) {
    if (isSupplier(*device_.device) && !std::exchange(reportedSupply_, true))
      follow(suppliesStep(name_), after, false);
  }

  std::string turnOf(const std::vector<std::string>& devices) {
    return steps_.lateGates.emplace_back(gateStep({devices, 0})).id;
  }

  void holdBackLastBoot() {
    if (device_.beforeLastBoot.empty() || lastBoot_.empty()) return;
    const auto gate = turnOf(device_.beforeLastBoot);
    for (auto* steps : {&steps_.quiet, &steps_.disturbing}) {
      for (auto& step : *steps) {
        if (std::ranges::count(lastBoot_, step.id) > 0) step.afterEnd.push_back(gate);
      }
    }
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

  /// Adds the steps of one activation. Returns them all, and in `first` those that begin it.
  StepIds restart(Activation activation, const std::string& prefix, const StepIds& after,
                  StepIds& first) {
    const auto* power = providers_.capability<PowerControl>(name_);
    if (power == nullptr) throw Error("no provider can restart " + name_);
    StepIds added;
    for (auto& step : power->activate(name_, activation, host_, prefix)) {
      if (step.after.empty()) {
        first.push_back(step.id);
        if (activation != Activation::BmcRestart) appendIds(step.afterEnd, onHost_);
        appendIds(step.after, after);
        if (activation == Activation::AuxCycle && !device_.beforeAuxCycle.empty())
          step.afterEnd.push_back(turnOf(device_.beforeAuxCycle));
      }
      if (activation == Activation::AuxCycle) appendIds(auxCuts_, step.cuts);
      added.push_back(step.id);
      steps_.disturbing.push_back(std::move(step));
    }
    return added;
  }

  StepIds boot(Activation activation, const std::string& prefix, StepIds after) {
    const auto guided = guideFor(prefix);
    const NetworkBoot* from = guided ? &guided->from : nullptr;
    for (const Change* change : waiting_) {
      if (from == nullptr && change->bootsFrom) from = &*change->bootsFrom;
    }
    if (guided) after = follow(guided->before, after, true);
    if (from != nullptr) after = bootFrom(*from, prefix, after, true);
    StepIds first;
    const StepIds added = restart(activation, prefix, after, first);
    if (!guided) lastBoot_ = from != nullptr ? after : first;
    // An aux cycle takes minutes, which need not follow the switches' own.
    if (from == nullptr && activation == Activation::AuxCycle && steps_.disturbing.back().boots)
      lastBoot_ = {steps_.disturbing.back().id};
    host_ = Power::On;
    bootDisturbs_ = true;
    return booted_ = guided ? follow(guided->after, added, true) : added;
  }

  void activate(int round) {
    StepIds after = std::exchange(thisRound_, {});
    if (after.empty()) after = lastRound_;
    const auto prefix = fmt::format("{}/activate-{}", name_, round);
    for (const auto activation : coveringActivations()) {
      StepIds first;
      after = activation == Activation::BmcRestart ? restart(activation, prefix, after, first)
                                                   : boot(activation, prefix, after);
    }
    // One at a time, since a verification may yield one more activation.
    for (const Change* change : waiting_) {
      auto verify = change->verify;
      if (verify && verify->disruption == Activation::AuxCycle) appendIds(verify->cuts, auxCuts_);
      after = follow(verify, after, true);
    }
    for (const Change* change : std::exchange(waiting_, {})) progress_[change->key].active = after;
    lastRound_ = std::move(after);
  }

  const DeviceChanges& device_;
  const std::string& name_;
  const Providers& providers_;
  std::optional<Power> host_;
  std::vector<const NeedyChange*> todo_;
  std::vector<const Change*> waiting_;
  std::map<std::string, Progress> progress_;
  StepIds thisRound_;
  StepIds lastRound_;
  StepIds onHost_;                    // Quiet steps that a restart must not meet.
  StepIds lastBoot_;                  // The steps that hold back the latest boot,
  StepIds booted_;                    // and those that end it.
  std::vector<std::string> auxCuts_;  // They bound those of one more cycle.
  bool bootDisturbs_ = false;
  bool reportedSupply_ = false;
  DeviceSteps steps_;
};

}  // namespace

DeviceSteps planRounds(const DeviceChanges& device, const Providers& providers) {
  return RoundPlanner(device, providers).run();
}

}  // namespace rackform
