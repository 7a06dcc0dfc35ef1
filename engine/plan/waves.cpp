#include "engine/plan/waves.hpp"

#include <algorithm>
#include <map>

#include "engine/plan/bundles.hpp"

namespace rackform {
namespace {

/// A member in no wave passes on the wave of those that it needs.
void putBehindNeeds(const std::vector<WaveMember>& members, std::vector<int>& waves) {
  std::vector<int> earliest = waves;
  for (bool moved = true; moved;) {
    moved = false;
    for (std::size_t at = 0; at < members.size(); ++at) {
      for (const auto needed : members[at].needs) {
        if (earliest[needed] <= earliest[at]) continue;
        earliest[at] = earliest[needed];
        moved = true;
      }
    }
  }
  for (std::size_t at = 0; at < members.size(); ++at) {
    if (waves[at] >= 0) waves[at] = earliest[at];
  }
}

}  // namespace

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
  const auto wantsCanary = [&](const std::vector<std::string>& bundles) {
    return std::ranges::any_of(bundles, [&](const std::string& bundle) {
      return !rollout.proven.contains(bundle) && canaries[bundle] < rollout.canary &&
             !ridesAlong(bundle, bundles);
    });
  };

  for (const auto& member : members) {
    for (const auto& bundle : member.bundles) canaries[bundle] += member.resumed ? 1 : 0;
  }
  std::vector<int> waves;
  for (const auto& [scope, bundles, needs, resumed, wholeRack] : members) {
    if (bundles.empty() || resumed) {
      waves.push_back(bundles.empty() ? -1 : 0);
    } else if (wantsCanary(bundles)) {
      for (const auto& bundle : bundles) ++canaries[bundle];
      waves.push_back(0);
      if (wholeRack && !scopeWaves.contains(scope)) nextPlace();
      if (wholeRack) scopeWaves[scope] = 0;
    } else {
      if (!scopeWaves.contains(scope)) scopeWaves[scope] = nextPlace();
      waves.push_back(scopeWaves[scope]);
    }
  }
  if (std::ranges::count(waves, 1) == 0) {
    for (int& number : waves) number -= number > 1 ? 1 : 0;
  }
  putBehindNeeds(members, waves);
  return waves;
}

}  // namespace rackform
