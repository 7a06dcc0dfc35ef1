#include "engine/plan/waves.hpp"

#include <algorithm>
#include <map>

namespace rackform {

std::vector<int> assignWaves(const std::vector<WaveMember>& members, const RolloutPolicy& policy,
                             const Rollout& rollout) {
  std::map<std::string, int> canaries;
  std::map<std::string, int> scopeWaves;
  std::size_t wave = 1;
  int filled = 0;
  const auto nextPlace = [&] {
    const int size = policy.waveRacks.at(std::min(wave, policy.waveRacks.size()) - 1);
    if (size > 0 && filled == size) {
      ++wave;
      filled = 0;
    }
    ++filled;
    return static_cast<int>(wave);
  };
  const auto wantsCanary = [&](const std::string& bundle) {
    return !rollout.proven.contains(bundle) && canaries[bundle] < rollout.canary;
  };

  std::vector<int> waves;
  for (const auto& [scope, bundles] : members) {
    if (bundles.empty()) {
      waves.push_back(-1);
    } else if (std::ranges::any_of(bundles, wantsCanary)) {
      for (const auto& bundle : bundles) ++canaries[bundle];
      waves.push_back(0);
    } else {
      if (!scopeWaves.contains(scope)) scopeWaves[scope] = nextPlace();
      waves.push_back(scopeWaves[scope]);
    }
  }
  return waves;
}

}  // namespace rackform
