#include "engine/plan/estimate.hpp"

#include <algorithm>

#include "engine/base/error.hpp"
#include "engine/plan/graph.hpp"

namespace rackform {

Duration estimateTimeLeft(Schedule schedule, Time now,
                          const std::map<Schedule::Index, Time>& begun) {
  const Time start = now;
  std::multimap<Time, Schedule::Index> endings;
  const auto begin = [&](Schedule::Index index, Time at) {
    schedule.sent(index, at);
    endings.emplace(std::max(now, at + schedule.step(index).estimate), index);
  };
  for (const auto& [index, at] : begun) begin(index, at);

  while (true) {
    for (const auto index : schedule.advance(now).begin) begin(index, now);
    if (schedule.finished()) return now - start;

    now = schedule.nextRelease().value_or(Time::max());
    if (!endings.empty()) now = std::min(now, endings.begin()->first);
    if (now == Time::max()) throw Error("the plan's visits wait for each other, so it cannot end");
    while (!endings.empty() && endings.begin()->first <= now) {
      const auto index = endings.extract(endings.begin()).mapped();
      const Step& step = schedule.step(index);
      schedule.finish(index, {}, adoptYields(step, step.forecast));
    }
  }
}

}  // namespace rackform
