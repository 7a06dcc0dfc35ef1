#pragma once

#include <map>
#include <string>

#include "engine/plan/plan.hpp"
#include "engine/run/environment.hpp"
#include "engine/run/events.hpp"

namespace rackform {

struct RunResult {
  /// Every device that did not reach its declared state, the plan's obstacles included.
  std::map<std::string, Verdict> troubles;
  bool interrupted = false;
  Duration elapsed{0};
};

/// Throws Error for a plan that is offline or finished.
void requireRunnable(const Plan& plan, Store& store);

/// The one place where anything is changed. Takes the plan's leases, goes on from whatever the
/// journal holds of it, and runs it to its end. Throws Error, before any write, for a plan that
/// is not runnable, or that a provider's preflight refuses.
RunResult execute(const Plan& plan, const Environment& environment, const EventSink& events);

}  // namespace rackform
