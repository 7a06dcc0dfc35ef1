#include "providers/nvos/steps.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "engine/base/text.hpp"

namespace rackform::nvos {

Report Call::keepPolling(std::string token, std::string detail) const {
  using namespace std::chrono_literals;
  const Duration left = step.estimate - sinceStart();
  const Duration delay =
      left > 0s ? std::clamp<Duration>(left, 2s, 2min) : std::clamp<Duration>(-left / 2, 10s, 1min);
  return Report::running(std::move(token), delay, std::move(detail));
}

std::vector<std::string> Call::versionGaps(const Values& running) const {
  const Values wanted = withPrefix(step.arguments, kWanted);
  std::vector<std::string> gaps;
  for (const auto& [id, version] : outdatedIn(running, wanted)) {
    gaps.push_back(fmt::format("{} is {}, not {}", id, running.at(id), version));
  }
  for (const auto& glob : globsMissingFrom(running, wanted)) gaps.push_back(glob + " is missing");
  return gaps;
}

const Verb& verbNamed(const std::string& name) {
  static const std::map<std::string, const Verb*> kVerbs{
      {verb::kPassword, &kPasswordVerb},
      {verb::kSave, &kSaveVerb},
      {verb::kFreePartition, &kFreePartitionVerb},
      {verb::kCopy, &kCopyVerb},
      {verb::kInstall, &kInstallVerb},
      {verb::kPowerCycle, &kPowerCycleVerb},
      {verb::kVerify, &kVerifyVerb},
      {verb::kTidy, &kTidyVerb},
      {verb::kEnableCluster, &kEnableClusterVerb},
      {verb::kSaveCluster, &kSaveClusterVerb},
      {verb::kReadTopology, &kReadTopologyVerb},
      {verb::kSendTopology, &kSendTopologyVerb},
      {verb::kInstallTopology, &kInstallTopologyVerb},
      {verb::kStopController, &kStopControllerVerb},
      {verb::kStartController, &kStartControllerVerb},
      {verb::kAwaitController, &kAwaitControllerVerb}};
  const auto found = kVerbs.find(name);
  if (found == kVerbs.end()) throw Error("NVOS has no step '" + printable(name) + "'");
  return *found->second;
}

const Bundle& bundleOf(const Site& site, const Step& step) {
  const Part& part = partNamed(valueOf(step.arguments, "part"));
  const Device& device = site.inventory.at(step.targets.at(0));
  for (const Bundle* bundle : bundlesFor(site, device, Route::SwitchOs)) {
    if (bundle->role == part.role && bundle->sha256 == valueOf(step.arguments, "sha256")) {
      return *bundle;
    }
  }
  throw Error(fmt::format("the site no longer has the {} bundle that was planned", part.role));
}

}  // namespace rackform::nvos
