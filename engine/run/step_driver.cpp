#include "engine/run/step_driver.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <utility>

#include "engine/base/text.hpp"
#include "engine/plan/assessment.hpp"
#include "engine/plan/graph.hpp"
#include "engine/run/boots.hpp"
#include "engine/run/flashing.hpp"
#include "engine/run/guided_boots.hpp"

namespace rackform {
namespace {

using namespace std::chrono_literals;
using Stage = Attempt::Stage;

constexpr int kMostWrites = 3;
/// A device that we have not touched gets little patience; one that we may have restarted, or that
/// says it is busy, gets a lot.
constexpr Duration kShortPatience = 20s;
constexpr Duration kLongPatience = 15min;

Duration backOff(int tries) {
  return std::min<Duration>(1s * (1 << std::min(tries, 6)), 60s);
}

Verdict verdictOfHold(const Step& step, const Environment& environment) {
  const auto holds = environment.store.holds();
  for (const auto& device : step.targets) {
    if (holds.contains(device)) return heldVerdict(holds.at(device));
  }
  for (const auto& device : step.cuts) {
    if (!holds.contains(device)) continue;
    const bool service = environment.site.inventory.at(device).role == Role::Service;
    return {Outcome::Blocked,
            fmt::format("it would {} {}, which is held", service ? "change" : "cut", device),
            Remedy::Status};
  }
  return heldVerdict({.by = "an operator"});  // It has been released since.
}

/// A switch that goes down takes NVLink from every tray of its rack. Null if none of those is held.
const Device* heldTrayBehind(const Step& step, const Environment& environment) {
  if (step.authority != Step::Authority::Automatic || step.completes ||
      step.disruption < Activation::Reboot) {
    return nullptr;
  }
  const Inventory& inventory = environment.site.inventory;
  const Device& target = inventory.at(step.targets.front());
  if (target.role != Role::Switch) return nullptr;
  const auto holds = environment.store.holds();
  for (const Device* tray : inventory.devicesIn(target.rack, Role::Compute)) {
    if (tray->lifecycle == Lifecycle::Active && holds.contains(tray->name)) return tray;
  }
  return nullptr;
}

}  // namespace

StepDriver::StepDriver(const Environment& environment, std::string run, const Step& step,
                       Attempt fresh, const StepRecord* earlier, bool touched)
    : environment_(environment),
      run_(std::move(run)),
      step_(step),
      owner_(environment.providers.named(step.owner)),
      attempt_(std::move(fresh)),
      touched_(touched || earlier != nullptr) {
  if (earlier == nullptr) return;
  attempt_.stage = Stage::InDoubt;
  attempt_.writes = earlier->writes;
  // A run on a faster clock may have left a time that lies ahead of this one.
  attempt_.startedAt = std::min(earlier->startedAt, attempt_.firstLook);
  attempt_.token = earlier->token;
  polling_ = earlier->state == StepRecord::State::Running;
  journalled_ = true;
}

StepDriver::Turn StepDriver::advance() {
  turn_ = {};
  if (environment_.interrupts > 0 && step_.cancellable && committed()) {
    cancel(interruptedVerdict());
    return std::move(turn_);
  }
  // Thousands of calls may be queued when the operator asks to stop.
  if (environment_.interrupts > (committed() || step_.completes ? 1 : 0))
    return {.again = environment_.clock.now()};
  try {
    if (polling_) {
      follow(owner_.poll(step_, attempt_));
    } else {
      check();
    }
    outageSince_.reset();
    outageTries_ = 0;
  } catch (const StoreError&) {
    throw;
  } catch (const Unreachable& error) {
    outage(error);
  } catch (const std::exception& error) {
    const Verdict failure = Report::failed(error.what()).verdict;
    step_.cancellable&& committed() ? cancel(failure) : end(failure);
  }
  turn_.running = polling_;
  return std::move(turn_);
}

void StepDriver::check() {
  Report report = owner_.check(step_, attempt_);
  if (report.state == Report::State::Done) {
    succeed(std::move(report));
  } else if (report.state != Report::State::Ready || attempt_.stage != Stage::Fresh) {
    follow(std::move(report));
  } else if (attempt_.writes >= kMostWrites) {
    const auto& seen = report.verdict.reason;
    end(Report::failed(fmt::format("it did not take in {} tries{}{}", kMostWrites,
                                   seen.empty() ? "" : ": ", seen))
            .verdict);
  } else if (safeToCut()) {
    start(report);
  }
}

bool StepDriver::safeToCut() {
  using State = Flasher::Flashing::State;
  if (step_.authority == Step::Authority::Emergency) return true;
  if (const Device* tray = step_.cuts.empty() ? nullptr : heldTrayBehind(step_, environment_)) {
    end({Outcome::Blocked, fmt::format("it would take NVLink from {}, which is held", tray->name),
         Remedy::Status});
    return false;
  }
  for (const auto& device : step_.cuts) {
    // A step cannot be made without its own target's controller.
    const bool own = std::ranges::count(step_.targets, device) > 0;
    const auto flashing = askIfFlashing(device, own, environment_);
    if (flashing.state == State::Yes) {
      end({Outcome::Blocked, fmt::format("{} is flashing: {}", device, flashing.detail),
           Remedy::Apply});
      return false;
    }
    const auto left = attempt_.firstLook + flashing.longestFlash - environment_.clock.now();
    if (flashing.state == State::Unknown && left > 0s) {
      wait(std::min<Duration>(left, 1min),
           fmt::format("cannot tell whether {} is flashing ({}), so waiting out {}", device,
                       flashing.detail, formatDuration(flashing.longestFlash)));
      return false;
    }
  }
  return true;
}

void StepDriver::start(const Report& ready) {
  if (environment_.interrupts > 0 && !step_.completes && !committed()) {
    end(interruptedVerdict());
    return;
  }
  const auto leased = scopes();
  ++attempt_.writes;
  attempt_.startedAt = environment_.clock.now();
  attempt_.token = ready.token;
  const auto permission = environment_.store.recordIntent(entry(StepRecord::State::Intent), leased);
  if (permission == Store::Permission::LeaseLost) {
    loseLease(*leased.begin());
    return;
  }
  if (permission == Store::Permission::Held) {
    end(verdictOfHold(step_, environment_));
    return;
  }
  journalled_ = true;
  attempt_.stage = Stage::InDoubt;
  if (const Site& site = environment_.site; step_.boots)
    noteBoot(site.inventory.at(step_.targets.front()), attempt_.startedAt, site,
             environment_.store);
  Report report;
  try {
    report = owner_.start(step_, attempt_);
  } catch (const Unreachable& error) {
    if (error.details().mayHaveActed) {
      touched_ = true;
      turn_.sentAt = attempt_.startedAt;
    } else {
      attempt_.stage = Stage::Fresh;
      --attempt_.writes;
    }
    throw;
  }
  touched_ = true;
  turn_.sentAt = attempt_.startedAt;
  follow(std::move(report));
}

void StepDriver::follow(Report report) {
  switch (report.state) {
    case Report::State::Done:
      polling_ = false;
      attempt_.stage = Stage::Finished;
      wait(0s, {});
      break;
    case Report::State::Ready:
      tryAgain(report.verdict.reason);
      break;
    case Report::State::Running:
      if (!polling_ || report.token != attempt_.token) {
        attempt_.token = report.token;
        save(entry(StepRecord::State::Running));
        if (turn_.leaseLost) return;
      }
      polling_ = journalled_ = true;
      wait(report.delay, report.verdict.reason);
      break;
    case Report::State::Waiting:
      wait(report.delay, report.verdict.reason);
      break;
    case Report::State::Ended:
      end(std::move(report.verdict));
      break;
  }
}

void StepDriver::tryAgain(const std::string& why) {
  if (step_.carriedFrom) {
    end({.reason = "the earlier run's write did not take effect"});
    return;
  }
  polling_ = false;
  attempt_.stage = Stage::Fresh;
  turn_.retries = committed();
  wait(backOff(attempt_.writes), why);
}

void StepDriver::cancel(Verdict verdict) {
  leftOpen_ = environment_.hungUp != nullptr && *environment_.hungUp;
  try {
    if (!leftOpen_) owner_.cancel(step_);
  } catch (const Error& error) {
    leftOpen_ = true;
    verdict.reason += std::string(", and its work may go on: ") + error.what();
  }
  end(std::move(verdict));
}

void StepDriver::outage(const Unreachable& error) {
  const auto& details = error.details();
  const Time now = environment_.clock.now();
  const Time since = outageSince_.value_or(now);
  const Duration delay = std::max(details.retryAfter.value_or(0s), backOff(++outageTries_));
  const Duration patience = touched_ || details.retryAfter ? kLongPatience : kShortPatience;
  outageSince_ = since;
  if (details.transient && now + delay <= since + patience) {
    wait(delay, error.what());
    return;
  }
  // What became of an outstanding write is unknown, so its entry stays open for the next run.
  leftOpen_ = attempt_.stage != Stage::Fresh;
  end({touched_ ? Outcome::Failed : Outcome::Unreachable,
       now == since ? error.what()
                    : fmt::format("{} (tried for {})", error.what(), formatDuration(now - since)),
       details.remedy});
}

void StepDriver::wait(Duration delay, const std::string& why) {
  turn_.again = environment_.clock.now() + delay;
  turn_.verdict.reason = environment_.safe(why);
}

void StepDriver::succeed(Report report) {
  if (step_.owner != kEngine)  // What a survey yields has been through the planner.
    report.yields = withGuidedBoots(std::move(report.yields), environment_.providers);
  if (const auto excess = boundsExceeded(step_, report.yields); !excess.empty()) {
    end({Outcome::MovedOn, excess, Remedy::Plan});
    return;
  }
  auto yields = adoptYields(step_, std::move(report.yields));
  dependencyOrder(yields);  // A cycle fails this step, and must not reach the journal.
  turn_.outputs = std::move(report.outputs);
  turn_.yields = std::move(yields);
  end(std::move(report.verdict));
}

void StepDriver::end(Verdict verdict) {
  verdict.reason = environment_.safe(verdict.reason);
  turn_.verdict = std::move(verdict);
  turn_.again.reset();
  if (leftOpen_ || (turn_.verdict.outcome == Outcome::Interrupted && !journalled_)) return;
  StepRecord ended = entry(StepRecord::State::Ended);
  ended.verdict = turn_.verdict;
  ended.outputs = turn_.outputs;
  ended.yields = turn_.yields;
  save(ended);
}

std::set<std::string> StepDriver::scopes() const {
  std::set<std::string> scopes;
  if (step_.authority == Step::Authority::Emergency) return scopes;
  for (const auto& target : step_.targets) {
    if (!step_.writes && step_.owner != kEngine && attempt_.troubled.contains(target)) continue;
    scopes.insert(environment_.site.inventory.at(target).scope());
  }
  return scopes;
}

void StepDriver::loseLease(const std::string& scope) {
  turn_ = {.sentAt = turn_.sentAt,
           .verdict = {Outcome::Blocked, "another apply has taken over the lease on " + scope,
                       Remedy::Status},
           .leaseLost = true};
}

/// The journal of a rack belongs to whoever holds its lease, who may be resuming this very plan.
void StepDriver::save(const StepRecord& record) {
  if (const auto foreign = environment_.store.foreignLeases(); !foreign.empty()) {
    for (const auto& scope : scopes()) {
      if (!foreign.contains(scope)) continue;
      loseLease(scope);
      return;
    }
  }
  environment_.store.record(record);
}

StepRecord StepDriver::entry(StepRecord::State state) const {
  StepRecord record{.run = run_,
                    .step = step_,
                    .state = state,
                    .writes = attempt_.writes,
                    .startedAt = committed() ? attempt_.startedAt : attempt_.firstLook,
                    .updatedAt = environment_.clock.now(),
                    .token = attempt_.token};
  record.step.forecast.clear();
  return record;
}

}  // namespace rackform
