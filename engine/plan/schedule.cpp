#include "engine/plan/schedule.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>
#include <utility>

#include "engine/base/names.hpp"
#include "engine/base/text.hpp"
#include "engine/plan/engine_steps.hpp"
#include "engine/plan/graph.hpp"

namespace rackform {
namespace {

/// The verdict of a step that cannot run because `cause` did not succeed. The first cause travels
/// on unchanged, so that it is reported once.
Verdict skippedAfter(const Step& cause, const Verdict& verdict) {
  if (verdict.outcome <= Outcome::Stopped) return verdict;
  return {Outcome::Skipped,
          fmt::format("it waited for '{}' on {}: {}", cause.summary,
                      joined(foldNames(cause.targets), ","), verdict.reason),
          Remedy::Status};
}

}  // namespace

Schedule::Schedule(const Plan& plan)
    : plan_(&plan), troubles_(plan.obstacles), rollout_(plan.rollout), supplying_(plan.supplying) {
  add(plan.steps, std::nullopt);
}

void Schedule::add(const std::vector<Step>& steps, std::optional<Index> parent) {
  const auto order = dependencyOrder(steps);
  const Index first = nodes_.size();
  for (const auto& step : steps) {
    for (const auto& claim : step.claims) {
      if (claim.amount <= claim.capacity) continue;
      throw Error(fmt::format("'{}' needs {} of {} at once, and the limit is {}", step.summary,
                              claim.amount, claim.pool, claim.capacity));
    }
    indexes_.emplace(step.id, nodes_.size());
    nodes_.push_back({.step = &step, .parent = parent});
    for (const auto& target : step.targets) ++openSteps_[target];
  }
  for (Index index = first; index < nodes_.size(); ++index) {
    const Step& added = step(index);
    for (const auto& id : added.after) link(index, id, true);
    for (const auto& id : added.afterEnd) link(index, id, false);
    for (const auto& [name, reference] : added.inputs) link(index, reference.step, true);
    if (!added.visit.empty()) nodes_[index].visit = indexes_.at(added.visit);
    resumeOuterVisit(added);
  }
  const Duration afterParent = parent ? nodes_[*parent].chain - step(*parent).estimate : Duration{};
  for (const auto position : std::views::reverse(order)) {
    Node& node = nodes_[first + position];
    node.chain = afterParent;
    for (const auto& next : node.dependents) {
      node.chain = std::max(node.chain, nodes_[next.index].chain);
    }
    node.chain += node.step->estimate;
    if (node.unmet == 0) ready_.insert(ticket(first + position));
  }
}

void Schedule::link(Index index, const std::string& id, bool needsSuccess) {
  const auto found = indexes_.find(id);
  if (found == indexes_.end()) {
    throw Error(fmt::format("step {} waits for {}, which is not planned", step(index).id, id));
  }
  Node& earlier = nodes_[found->second];
  if (!earlier.ended) {
    earlier.dependents.push_back({index, needsSuccess});
    ++nodes_[index].unmet;
  } else if (needsSuccess && holdsBack(found->second, index)) {
    nodes_[index].cause = found->second;
  }
}

/// A device is not left drained for the sake of changes that were never begun.
bool Schedule::holdsBack(Index earlier, Index next) const {
  if (verdict(earlier).ok()) return false;
  return !(step(next).releases && nodes_[earlier].turnedAway && !step(earlier).drains);
}

void Schedule::resume(std::set<std::string> begun) {
  resumed_ = std::move(begun);
  for (const auto& node : nodes_) resumeOuterVisit(*node.step);
}

/// The journal names only the innermost visit of each step.
void Schedule::resumeOuterVisit(const Step& inner) {
  if (isEngineStep(inner, verbs::kOpenVisit) && !inner.visit.empty() && resumed_.contains(inner.id))
    resumed_.insert(inner.visit);
}

Schedule::Turn Schedule::advance(Time now) {
  while (!timedReleases_.empty() && timedReleases_.begin()->first <= now) {
    pools_.release(*timedReleases_.extract(timedReleases_.begin()).mapped());
  }
  Turn turn;
  const auto considerReady = [&] {
    for (pools_.wake(ready_); !ready_.empty(); pools_.wake(ready_)) {
      while (!ready_.empty()) consider(ready_.extract(ready_.begin()).value().step, turn);
    }
  };
  considerReady();
  if (turn.begin.empty() && !resumed_.empty()) {
    resumed_.clear();
    ready_.merge(awaitingResumed_);
    considerReady();
  }
  turn.ended = std::exchange(newlyEnded_, {});
  return turn;
}

void Schedule::consider(Index index, Turn& turn) {
  const Step& next = step(index);
  if (nodes_[index].claimed) {  // A retry.
    if (nodes_[index].sent && !takeClaims(index, turn, Claim::Span::Start)) return;
    nodes_[index].sent = false;
    turn.begin.push_back(index);
  } else if (const auto cause = nodes_[index].cause) {
    nodes_[index].turnedAway = nodes_[*cause].turnedAway || step(*cause).drains;
    finish(index, skippedAfter(step(*cause), verdict(*cause)));
  } else if (isEngineStep(next, verbs::kCloseVisit)) {
    closeVisit(index);
  } else if (isEngineStep(next, verbs::kObstacle)) {
    finish(index, verdictOf(next));
  } else if (interrupted_ && !next.completes) {
    finish(index, interruptedVerdict());
  } else if (isEngineStep(next, verbs::kSupplies)) {
    supplying_.insert(next.targets.front());
    finish(index, {});
  } else if (isSupplyGate(next) && awaitsSupply(next)) {
    for (const auto& device : needOf(next).devices) awaitingSupply_[device].insert(index);
    nodes_[index].parked = true;
  } else if (isEngineStep(next, verbs::kGate)) {
    Verdict counted = countSurvivors(next);
    nodes_[index].turnedAway = !counted.ok();
    finish(index, std::move(counted));
  } else if (!admit(index, turn)) {
    return;
  } else if (isEngineStep(next, verbs::kOpenVisit)) {
    if (!hasTurns(next)) rollout_.opened(next.bundles);
    finish(index, {});
  } else {
    turn.begin.push_back(index);
  }
}

bool Schedule::admit(Index index, Turn& turn) {
  const Step& next = step(index);
  if (resumed_.contains(next.id)) {
    for (const auto& held : next.claims) pools_.take(held);
    nodes_[index].claimed = true;
    return true;
  }
  if (!resumed_.empty()) {
    awaitingResumed_.insert(ticket(index));
    return false;
  }
  if (isEngineStep(next, verbs::kOpenVisit)) {
    const auto admission = rollout_.admit(next.bundles);
    if (admission == RolloutGuard::Admission::Stop) {
      finish(index, {Outcome::Stopped, rollout_.whyStopped(next.bundles), Remedy::Status});
      return false;
    }
    if (admission == RolloutGuard::Admission::Wait) {
      awaitingCanary_.insert(ticket(index));
      turn.queued.emplace_back(index, "the canary");
      return false;
    }
  }
  return takeClaims(index, turn);
}

bool Schedule::takeClaims(Index index, Turn& turn, std::optional<Claim::Span> only) {
  if (const Claim* full = pools_.acquire(step(index).claims, ticket(index), only)) {
    turn.queued.emplace_back(index, fmt::format("{} (limit {})", full->pool, full->capacity));
    return false;
  }
  nodes_[index].claimed = true;
  return true;
}

bool Schedule::awaitsSupply(const Step& gate) const {
  const Need need = needOf(gate);
  std::size_t running = 0;
  bool coming = false;
  for (const auto& device : need.devices) {
    const bool runs = supplying_.contains(device);
    running += runs ? 1 : 0;
    coming = coming || (!runs && busyWith(device) && !troubles_.contains(device));
  }
  return coming && running < need.minimum.value_or(0);
}

void Schedule::wakeSupplyGates(const std::string& device) {
  const auto waiting = awaitingSupply_.extract(device);
  if (waiting.empty()) return;
  for (const auto index : waiting.mapped()) {
    if (std::exchange(nodes_[index].parked, false)) ready_.insert(ticket(index));
  }
}

Verdict Schedule::countSurvivors(const Step& gate) const {
  const Need need = needOf(gate);
  std::vector<std::string> lost;
  for (const auto& device : need.devices) {
    if (supplying_.contains(device)) continue;
    // One that was not planned for, such as a tray that is away for repair, is no survivor.
    if (need.supply || troubles_.contains(device) || !plan_->declarations.contains(device))
      lost.push_back(device);
  }
  if (need.devices.size() - lost.size() >= need.minimum.value_or(0)) return {};
  return {Outcome::Skipped,
          fmt::format("it needs {} of {}{}, and {} did not come through", need.minimum.value_or(0),
                      joined(foldNames(need.devices), ","), need.supply ? " running" : "",
                      joined(foldNames(lost), ",")),
          Remedy::Status};
}

void Schedule::closeVisit(Index index) {
  const Index opener = indexes_.at(step(index).visit);
  const bool succeeded = verdict(opener).ok() && !nodes_[opener].troubled;
  if (const auto outer = nodes_[opener].visit; outer && !succeeded) nodes_[*outer].troubled = true;
  if (nodes_[opener].claimed) {
    releaseClaims(opener, Claim::Span::Visit);
    if (!hasTurns(step(opener))) rollout_.closed(step(opener).bundles, succeeded);
    ready_.merge(awaitingCanary_);
  }
  finish(index, succeeded ? Verdict{} : Verdict{Outcome::Skipped, "its visit did not succeed"});
}

void Schedule::sent(Index index, Time startedAt) {
  if (std::exchange(nodes_[index].sent, true)) return;
  for (const auto& claim : step(index).claims) {
    if (claim.span == Claim::Span::Start) timedReleases_.emplace(startedAt + claim.atLeast, &claim);
  }
}

void Schedule::retry(Index index) {
  ready_.insert(ticket(index));
}

void Schedule::finish(Index index, Verdict verdict, std::vector<Step> yields) {
  nodes_[index].verdict = std::move(verdict);
  if (nodes_[index].claimed) {
    releaseClaims(index, Claim::Span::Step);
    if (!nodes_[index].sent) releaseClaims(index, Claim::Span::Start);
  }
  if (!nodes_[index].verdict.ok()) noteTrouble(index);
  if (yields.empty()) {
    end(index);
    return;
  }
  nodes_[index].unmet = yields.size();
  add(*yielded_.emplace_back(std::make_shared<const std::vector<Step>>(std::move(yields))), index);
}

void Schedule::insert(std::vector<Step> steps) {
  if (steps.empty()) return;
  add(*yielded_.emplace_back(std::make_shared<const std::vector<Step>>(std::move(steps))), {});
}

void Schedule::noteTrouble(Index index) {
  const Node& node = nodes_[index];
  if (node.visit) nodes_[*node.visit].troubled = true;
  // What makes a late switch readable, such as its password, says nothing of the visit's bundles.
  const bool enables = node.parent && isEngineStep(step(*node.parent), verbs::kSurvey) &&
                       nodes_[*node.parent].visit == node.visit && node.visit;
  for (const auto& target : node.step->targets) {
    if (Verdict& gravest = troubles_[target]; node.verdict.outcome > gravest.outcome) {
      gravest = node.verdict;
    }
    if (node.verdict.outcome == Outcome::Failed && !node.step->drains && !node.step->releases &&
        !enables) {
      const Step& open = step(node.visit.value_or(index));
      rollout_.deviceFailed(open.bundles, target, sparesCanary(open));
    }
  }
}

void Schedule::releaseClaims(Index index, Claim::Span span) {
  for (const auto& claim : step(index).claims) {
    if (claim.span == span) pools_.release(claim);
  }
}

void Schedule::end(Index index) {
  Node& node = nodes_[index];
  node.ended = true;
  ++ended_;
  newlyEnded_.push_back(index);
  for (const auto& target : node.step->targets) {
    --openSteps_[target];
    wakeSupplyGates(target);
  }
  for (const auto& [next, needsSuccess] : node.dependents) {
    if (needsSuccess && holdsBack(index, next) && !nodes_[next].cause) nodes_[next].cause = index;
    if (--nodes_[next].unmet == 0) ready_.insert(ticket(next));
  }
  if (!node.parent) return;
  // A step succeeds as its last children do, so that a gate among them may absorb a failure.
  Node& parent = nodes_[*node.parent];
  if (node.dependents.empty() && node.verdict.outcome > parent.verdict.outcome) {
    parent.verdict = node.verdict;
  }
  if (--parent.unmet == 0) end(*node.parent);
}

void Schedule::interrupt() {
  interrupted_ = true;
  pools_.wakeAll(ready_);
  while (!awaitingSupply_.empty()) wakeSupplyGates(std::string(awaitingSupply_.begin()->first));
  ready_.merge(awaitingCanary_);
}

std::optional<Time> Schedule::nextRelease() const {
  if (timedReleases_.empty()) return std::nullopt;
  return timedReleases_.begin()->first;
}

bool Schedule::busyWith(const std::string& device) const {
  const auto found = openSteps_.find(device);
  return found != openSteps_.end() && found->second > 0;
}

}  // namespace rackform
