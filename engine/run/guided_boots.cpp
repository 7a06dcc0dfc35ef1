#include "engine/run/guided_boots.hpp"

#include <algorithm>

namespace rackform {
namespace {

/// The boot, or the first of the steps that it completes: the shutdown of a restart.
std::size_t beginningOf(std::size_t boot, const std::vector<Step>& steps) {
  if (!steps[boot].completes || steps[boot].after.empty()) return boot;
  const auto first = std::ranges::find(steps, steps[boot].after.front(), &Step::id);
  return first == steps.end() ? boot : static_cast<std::size_t>(first - steps.begin());
}

}  // namespace

std::vector<Step> withGuidedBoots(std::vector<Step> yields, const Providers& providers) {
  for (std::size_t at = 0, given = yields.size(); at < given; ++at) {
    if (!yields[at].boots) continue;
    const std::string device = yields[at].targets.front();
    const std::string id = yields[at].id;
    const auto* guide = providers.capability<BootGuide>(device);
    if (guide == nullptr) continue;
    const auto* controls = providers.capability<Controls>(device);
    if (controls == nullptr) throw Error("no provider can boot " + device + " from the network");

    auto [from, before, after] = guide->guide(device, id);
    Step once = controls->bootOnce(device, from, id + "/boot-once");
    for (Step& step : yields) {
      for (auto* awaited : {&step.after, &step.afterEnd}) {
        if (std::ranges::count(*awaited, id) > 0) awaited->push_back(after.id);
      }
    }
    Step& first = yields[beginningOf(at, yields)];
    before.after = first.after;
    before.afterEnd = first.afterEnd;
    once.after.push_back(before.id);
    first.after.push_back(once.id);
    after.after.push_back(id);
    for (Step* step : {&before, &once, &after}) yields.push_back(std::move(*step));
  }
  return yields;
}

}  // namespace rackform
