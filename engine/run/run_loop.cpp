#include "engine/run/run_loop.hpp"

#include <algorithm>
#include <utility>

#include "engine/base/text.hpp"
#include "engine/plan/engine_steps.hpp"
#include "engine/plan/estimate.hpp"

namespace rackform {
namespace {

/// The longest, in real time, that the loop goes without looking at signals and leases.
constexpr Duration kHeartbeat = std::chrono::milliseconds(100);

Providers withSurveyor(const Providers& providers, Surveyor& surveyor) {
  auto all = providers.all();
  all.push_back(&surveyor);
  return Providers(std::move(all));
}

std::set<std::string> namesIn(const std::map<std::string, Verdict>& verdicts) {
  std::set<std::string> names;
  for (const auto& [name, verdict] : verdicts) names.insert(name);
  return names;
}

/// A success or a failure stands. What was only in the way may have cleared, and is looked at anew.
bool stands(const Verdict& verdict) {
  return verdict.ok() || verdict.outcome == Outcome::Failed;
}

/// The steps that are open or stand, and their visits. A visit that something was in the way of has
/// given up its budget, and queues again.
std::set<std::string> begunIn(const std::map<std::string, StepRecord>& journal) {
  std::set<std::string> begun;
  std::set<std::string> givenUp;
  for (const auto& [id, record] : journal) {
    if (stands(record.verdict)) {
      begun.insert(id);
      if (!record.step.visit.empty()) begun.insert(record.step.visit);
    } else if (record.verdict.outcome != Outcome::Interrupted) {
      givenUp.insert(record.step.visit);
    }
  }
  for (const auto& visit : givenUp) begun.erase(visit);
  return begun;
}

}  // namespace

RunLoop::RunLoop(const Plan& plan, const Environment& environment, const EventSink& events,
                 std::map<std::string, Verdict> refused)
    : plan_(plan),
      events_(events),
      refused_(std::move(refused)),
      leaks_(environment),
      surveyor_(environment, leaks_),
      providers_(withSurveyor(environment.providers, surveyor_)),
      environment_(environment.with(providers_)),
      schedule_(plan),
      board_(environment, plan, namesIn(refused_)),
      proven_(plan.rollout.proven),
      expectedEnd_(environment.clock.now() + plan.estimate),
      nextEstimate_(wallTime() + kHeartbeat) {
  for (auto& record : environment.store.recordsOf(plan.id)) {
    const auto id = record.step.id;
    journal_.emplace(id, std::move(record));
  }
  schedule_.resume(begunIn(journal_));
}

void RunLoop::run() {
  while (true) {
    noticeInterrupt();
    drainSchedule();
    board_.flush();
    environment_.store.renewLeases();
    if (schedule_.finished() || (environment_.interrupts > 1 && inFlight_ == 0)) return;
    const Time now = environment_.clock.now();
    while (!timers_.empty() && timers_.begin()->first <= now && environment_.interrupts < 2) {
      dispatch(timers_.extract(timers_.begin()).mapped());
    }
    reportProgress();
    awaitReplies();
  }
}

void RunLoop::noticeInterrupt() {
  if (environment_.interrupts == 0) return;
  if (!std::exchange(stopping_, true)) {
    schedule_.interrupt();
    emit(Event::Kind::Stopping);
  }
  std::erase_if(timers_, [&](const auto& timer) {
    const Index index = timer.second;
    const bool committed = active_.at(index).driver->committed();
    if (committed && schedule_.step(index).cancellable) {
      dispatch(index);
      return true;
    }
    if (committed || schedule_.step(index).completes) return false;
    conclude(index, interruptedVerdict());
    return true;
  });
}

void RunLoop::drainSchedule() {
  schedule_.insert(leaks_.takeSteps());
  while (true) {
    const auto turn = schedule_.advance(environment_.clock.now());
    for (const auto index : turn.ended) ended(index);
    for (const auto& [index, what] : turn.queued) {
      const Step& step = schedule_.step(index);
      // A step that queues behind its own device's work would only hide that work.
      if (std::ranges::any_of(step.claims,
                              [](const Claim& claim) { return claim.span != Claim::Span::Step; }) ||
          step.claims.empty()) {
        board_.show(step, Phase::Waiting, "waiting for " + what);
      }
    }
    if (turn.begin.empty()) return;
    for (const auto index : turn.begin) begin(index);
  }
}

void RunLoop::begin(Index index) {
  if (const auto retried = active_.find(index); retried != active_.end()) {
    timers_.emplace(*std::exchange(retried->second.retryAt, {}), index);
    return;
  }
  const Step& step = schedule_.step(index);
  const auto found = journal_.find(step.id);
  const StepRecord* earlier = found == journal_.end() ? nullptr : &found->second;
  if (earlier != nullptr && earlier->state == StepRecord::State::Ended) {
    if (replay(index, *earlier)) return;
    earlier = nullptr;
  }
  // A workflow's step that only decides leaves a refused device out, and goes on with the others.
  const auto isRefused = [&](const std::string& target) { return refused_.contains(target); };
  const auto refused = std::ranges::find_if(step.targets, isRefused);
  if (refused != step.targets.end() && step.authority != Step::Authority::Emergency &&
      (step.writes || step.owner == kEngine || std::ranges::all_of(step.targets, isRefused))) {
    schedule_.finish(index, refused_.at(*refused));
    return;
  }
  if (step.carriedFrom && earlier == nullptr) {
    schedule_.finish(index, {});  // Another run has seen it through since the plan was made.
    return;
  }
  if (earlier != nullptr && earlier->writes > 0) noteWrite(index, earlier->startedAt);
  auto inputs = inputsOf(step);
  if (!inputs) {
    conclude(index, Report::failed("a value that it needs was never learned").verdict);
    return;
  }
  const bool touched = std::ranges::any_of(
      step.targets, [&](const std::string& target) { return touched_.contains(target); });
  Active& active = active_[index];
  active.begunAt = environment_.clock.now();
  Attempt fresh{.firstLook = active.begunAt, .inputs = std::move(*inputs)};
  for (const auto& target : step.targets) {
    if (schedule_.troubles().contains(target) || isRefused(target)) fresh.troubled.insert(target);
  }
  active.driver = std::make_unique<StepDriver>(environment_, plan_.id, step, std::move(fresh),
                                               earlier, touched && !step.visit.empty());
  board_.show(step, Phase::Working, {});
  active.followsOn = true;
  timers_.emplace(environment_.clock.now(), index);
}

bool RunLoop::replay(Index index, const StepRecord& record) {
  if (!stands(record.verdict)) return false;
  outputs_[record.step.id] = record.outputs;
  if (record.writes > 0) noteWrite(index, record.startedAt);
  Verdict verdict = record.verdict;
  if (!verdict.ok()) verdict.reason = record.step.summary + ": " + verdict.reason;
  schedule_.finish(index, std::move(verdict), record.yields);
  return true;
}

std::optional<Values> RunLoop::inputsOf(const Step& step) const {
  Values inputs;
  for (const auto& [name, reference] : step.inputs) {
    const auto outputs = outputs_.find(reference.step);
    if (outputs == outputs_.end() || !outputs->second.contains(reference.output)) return {};
    inputs[name] = outputs->second.at(reference.output);
  }
  return inputs;
}

void RunLoop::noteWrite(Index index, Time startedAt) {
  // A run on a faster clock may have left a time that lies ahead of this one.
  schedule_.sent(index, std::min(startedAt, environment_.clock.now()));
  // A drain says nothing of the device itself, which may have been dead all along.
  if (const Step& step = schedule_.step(index); !step.visit.empty() && !step.drains) {
    touched_.insert(step.targets.begin(), step.targets.end());
  }
}

void RunLoop::dispatch(Index index) {
  ++inFlight_;
  const Step& step = schedule_.step(index);
  Active& active = active_.at(index);
  auto job = [this, index, &step, driver = active.driver.get()] {
    Reply reply{.index = index};
    try {
      reply.turn = driver->advance();
      if (!reply.turn.again) leaks_.noticeEnd(step, reply.turn.verdict);
    } catch (...) {
      reply.error = std::current_exception();
    }
    const std::scoped_lock lock(mutex_);
    replies_.push_back(std::move(reply));
    replied_.notify_one();
  };
  using Place = Workers::Place;
  const Place usual = std::exchange(active.followsOn, false) ? Place::Early : Place::Last;
  const bool urgent = step.authority == Step::Authority::Emergency;
  workers_.submit(std::move(job), urgent ? Place::Urgent : usual);
}

void RunLoop::awaitReplies() {
  Time next = schedule_.nextRelease().value_or(Time::max());
  if (!timers_.empty() && environment_.interrupts < 2)
    next = std::min(next, timers_.begin()->first);
  if (inFlight_ == 0) {
    if (environment_.interrupts > 1) return;
    if (next == Time::max()) throw Error("the remaining steps wait for each other");
    environment_.clock.idleUntil(next, kHeartbeat);
    return;
  }
  const Duration patience = next == Time::max()
                                ? kHeartbeat
                                : std::min(kHeartbeat, environment_.clock.realTimeUntil(next));
  std::unique_lock lock(mutex_);
  replied_.wait_for(lock, patience, [this] { return !replies_.empty(); });
  auto replies = std::exchange(replies_, {});
  lock.unlock();
  for (auto& reply : replies) {
    --inFlight_;
    if (reply.error) std::rethrow_exception(reply.error);
    receive(reply.index, std::move(reply.turn));
  }
}

void RunLoop::receive(Index index, StepDriver::Turn turn) {
  const Step& step = schedule_.step(index);
  if (turn.sentAt) {
    noteWrite(index, *turn.sentAt);
    emit(Event::Kind::Started, &step);
  }
  if (turn.leaseLost) {
    lostLease_ = true;
    board_.disown(step);
  }
  if (!turn.again) {
    if (!turn.outputs.empty()) outputs_[step.id] = std::move(turn.outputs);
    conclude(index, std::move(turn.verdict), std::move(turn.yields));
    return;
  }
  if (turn.retries) {
    active_.at(index).retryAt = turn.again;
    schedule_.retry(index);
  } else {
    active_.at(index).followsOn = *turn.again <= environment_.clock.now();
    timers_.emplace(*turn.again, index);
  }
  const auto& detail = turn.verdict.reason;
  if (!detail.empty() && std::exchange(active_.at(index).detail, detail) != detail) {
    board_.show(step, turn.running ? Phase::Working : Phase::Waiting, detail);
    emit(turn.running ? Event::Kind::Running : Event::Kind::Waiting, &step, turn.verdict);
  }
}

void RunLoop::conclude(Index index, Verdict verdict, std::vector<Step> yields) {
  const Step& step = schedule_.step(index);
  active_.erase(index);
  emit(Event::Kind::Ended, &step, verdict);
  if (verdict.outcome > Outcome::Held) verdict.reason = step.summary + ": " + verdict.reason;
  schedule_.finish(index, std::move(verdict), std::move(yields));
}

void RunLoop::ended(Index index) {
  const Step& step = schedule_.step(index);
  board_.settle(step, schedule_);
  if (isEngineStep(step, verbs::kObstacle))
    emit(Event::Kind::Ended, &step, schedule_.verdict(index));
  for (const auto& target : step.targets) {
    // Every rack's apply needs these, so they are not kept for the length of this one.
    const Role role = environment_.site.inventory.at(target).role;
    const bool shared =
        role == Role::Service || role == Role::Cooling || role == Role::FabricSwitch;
    if (shared && !schedule_.busyWith(target)) {
      board_.flush();
      environment_.store.releaseLease(target);
    }
  }
  if (!isEngineStep(step, verbs::kCloseVisit) || !schedule_.verdict(index).ok()) return;
  for (const auto& bundle : step.bundles) {
    if (schedule_.rollout().proven(bundle) && proven_.insert(bundle).second) {
      environment_.store.markProven(bundle);
    }
  }
}

void RunLoop::reportProgress() {
  const Time started = wallTime();
  if (started < nextProgress_) return;
  nextProgress_ = started + kHeartbeat;
  if (started >= nextEstimate_) {
    std::map<Index, Time> begun;
    for (const auto& [index, active] : active_) {
      if (!active.retryAt) begun.emplace(index, active.begunAt);
    }
    const Time now = environment_.clock.now();
    expectedEnd_ = now + estimateTimeLeft(schedule_, now, begun);
    // At any size of site, estimates take at most a fiftieth of the time.
    nextEstimate_ = started + std::max<Duration>(5 * kHeartbeat, 50 * (wallTime() - started));
  }
  emit(Event::Kind::Progress);
}

void RunLoop::emit(Event::Kind kind, const Step* step, const Verdict& verdict) {
  const Time now = environment_.clock.now();
  events_({.kind = kind,
           .time = now,
           .step = step,
           .verdict = verdict,
           .stepsEnded = schedule_.endedCount(),
           .steps = schedule_.size(),
           .timeLeft = std::max(Duration{0}, expectedEnd_ - now)});
}

std::map<std::string, Verdict> RunLoop::troubles() const {
  auto troubles = schedule_.troubles();
  for (const auto& device : plan_.targets()) {
    if (schedule_.busyWith(device)) troubles.emplace(device, interruptedVerdict());
  }
  return troubles;
}

}  // namespace rackform
