#include "engine/plan/rollout_guard.hpp"

#include <fmt/format.h>

#include <utility>

#include "engine/base/names.hpp"
#include "engine/base/text.hpp"
#include "engine/plan/bundles.hpp"

namespace rackform {

RolloutGuard::Admission RolloutGuard::admit(const std::vector<std::string>& bundles) const {
  if (!whyStopped(bundles).empty()) return Admission::Stop;
  for (const auto& bundle : bundles) {
    const auto tally = tallies_.find(bundle);
    if (tally == tallies_.end() || proven(bundle) || ridesAlong(bundle, bundles)) continue;
    if (tally->second.open + tally->second.succeeded >= rollout_.canary) return Admission::Wait;
  }
  return Admission::Open;
}

std::string RolloutGuard::whyStopped(const std::vector<std::string>& bundles) const {
  for (const auto& bundle : bundles) {
    const auto tally = tallies_.find(bundle);
    if (tally != tallies_.end() && !tally->second.stopped.empty()) return tally->second.stopped;
  }
  return {};
}

bool RolloutGuard::proven(const std::string& bundle) const {
  const auto tally = tallies_.find(bundle);
  const int succeeded = tally == tallies_.end() ? 0 : tally->second.succeeded;
  return succeeded >= rollout_.canary || rollout_.proven.contains(bundle);
}

void RolloutGuard::opened(const std::vector<std::string>& bundles) {
  for (const auto& bundle : bundles) ++tallies_[bundle].open;
}

void RolloutGuard::deviceFailed(const std::vector<std::string>& bundles, const std::string& device,
                                bool sparesCanary) {
  for (const auto& bundle : bundles) {
    Tally& tally = tallies_[bundle];
    tally.failed.insert(device);
    if (!tally.stopped.empty()) continue;
    if (!proven(bundle) && !sparesCanary && !isSettings(bundle)) {
      tally.stopped = fmt::format("the rollout stopped because its canary {} failed", device);
    } else if (std::cmp_greater_equal(tally.failed.size(), rollout_.failureLimit)) {
      tally.stopped =
          fmt::format("the rollout stopped at its failure limit of {} ({})", rollout_.failureLimit,
                      joined(foldNames({tally.failed.begin(), tally.failed.end()}), ","));
    }
  }
}

void RolloutGuard::closed(const std::vector<std::string>& bundles, bool succeeded) {
  for (const auto& bundle : bundles) {
    --tallies_[bundle].open;
    if (succeeded) ++tallies_[bundle].succeeded;
  }
}

}  // namespace rackform
