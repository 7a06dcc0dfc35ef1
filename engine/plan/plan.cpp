#include "engine/plan/plan.hpp"

#include <algorithm>

#include "engine/base/names.hpp"

namespace rackform {

std::set<std::string> Plan::targets() const {
  std::set<std::string> devices;
  for (const auto& step : steps) devices.insert(step.targets.begin(), step.targets.end());
  return devices;
}

std::vector<std::string> Plan::devicesWith(Outcome obstacle) const {
  std::vector<std::string> devices;
  for (const auto& [device, verdict] : obstacles) {
    if (verdict.outcome == obstacle) devices.push_back(device);
  }
  std::ranges::sort(devices, naturalLess);
  return devices;
}

}  // namespace rackform
