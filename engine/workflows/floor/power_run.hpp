#pragma once

#include <functional>

#include "engine/run/executor.hpp"
#include "engine/workflows/floor/power_choice.hpp"

namespace rackform::floor {

/// Hands a plan to execute(), with whatever shows its events.
using Execution = std::function<RunResult(const Plan&, const Environment&)>;

struct PowerOutcome {
  RunResult run;
  Names released;  // Their power-off's hold has been lifted.
};

/// Runs planPower()'s plan, and keeps holds and statuses true to it. What is to stay off is held
/// before the first write, with the reason, the name and the time in `hold`.
PowerOutcome runPower(const Plan& plan, const PowerChoice& choice, const PowerRequest& request,
                      const Hold& hold, const Environment& environment, const Execution& execution);

/// A device that was switched is no longer known to be as declared. A trouble on show stays so.
void markAsSwitched(const Names& devices, const std::string& reason,
                    const Environment& environment);

/// Puts on show the devices that failed or did not answer.
void recordFailures(const RunResult& result, const Environment& environment);

}  // namespace rackform::floor
