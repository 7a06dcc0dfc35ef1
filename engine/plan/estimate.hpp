#pragma once

#include <map>

#include "engine/plan/schedule.hpp"

namespace rackform {

/// Plays a schedule to its end, with every step succeeding in its estimated time and yielding its
/// forecast. `begun` holds the steps already handed out, and when. Throws Error if it cannot end.
Duration estimateTimeLeft(Schedule schedule, Time now,
                          const std::map<Schedule::Index, Time>& begun = {});

}  // namespace rackform
