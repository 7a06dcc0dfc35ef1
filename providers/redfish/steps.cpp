#include "providers/redfish/steps.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "providers/redfish/hazards.hpp"
#include "providers/redfish/make_steps.hpp"
#include "providers/redfish/read_identity.hpp"

namespace rackform::redfish {

std::string Call::argument(const std::string& key) const {
  return valueOf(step.arguments, key);
}

Report Call::keepPolling(std::string detail) const {
  using namespace std::chrono_literals;
  // A refusal comes early and the end near the estimate, so there is little to see in between.
  const Duration waited = sinceStart();
  const Duration early =
      std::min((step.estimate - waited) / 2, std::clamp<Duration>(waited, 30s, 2min));
  const Duration late = std::clamp<Duration>(waited / 8, 1s, 20s);
  return Report::running(attempt.token, std::max(early, late), std::move(detail));
}

std::optional<Report> Call::movedOn(const std::string& key, const std::string& what,
                                    const std::string& seen) const {
  const auto expected = step.expected.find(key);
  // After a write of ours, a value that is neither the old nor the new one is our own doing.
  if (attempt.writes > 0 || expected == step.expected.end() || expected->second == seen) return {};
  const auto shown = [](const std::string& value) { return value.empty() ? "none" : value; };
  return Report::movedOn(fmt::format("{} is now {}, and the plan expected {}", what, shown(seen),
                                     shown(expected->second)));
}

Report Call::readyIfSafe(JsonView system, std::string token, std::string seen) const {
  const bool calming =
      step.verb == verb::kRestartBmc ||
      ((step.verb == verb::kPower || step.verb == verb::kSupply) && argument("to") == "Off");
  const auto authority = calming ? step.authority : Step::Authority::Automatic;
  // In an emergency nothing more is read, since a read may fail.
  if (fresh() && authority != Step::Authority::Emergency) {
    const Serials serials = serialsOf(readIdentity(bmc, system), system);
    std::vector<std::string> notices;
    auto hazard = authority == Step::Authority::Operator
                      ? findHazardToOthers(bmc, serials)
                      : findHazard(bmc, serials, readLeakDetectors(bmc), notices);
    if (hazard) return Report::ended(std::move(*hazard));
    if (auto moved = movedOn("serial", "its serial number", serials.own)) return *moved;
  }
  return Report::ready(std::move(token), std::move(seen));
}

const Verb& verbNamed(const std::string& name) {
  static const std::map<std::string, const Verb*> verbs{
      {verb::kPassword, &kPasswordVerb},
      {verb::kAccount, &kAccountVerb},
      {verb::kNtp, &kNtpVerb},
      {verb::kBios, &kBiosVerb},
      {verb::kVerifyBios, &kVerifyBiosVerb},
      {verb::kBootOrder, &kBootOrderVerb},
      {verb::kVerifyBootOrder, &kVerifyBootOrderVerb},
      {verb::kPower, &kPowerVerb},
      {verb::kSupply, &kSupplyVerb},
      {verb::kGpuCap, &kGpuCapVerb},
      {verb::kLeakPolicy, &kLeakPolicyVerb},
      {verb::kLocate, &kLocateVerb},
      {verb::kBootOnce, &kBootOnceVerb},
      {verb::kAuxCycle, &kAuxCycleVerb},
      {verb::kRestartBmc, &kRestartBmcVerb},
      {verb::kFlash, &kFlashVerb},
      {verb::kVerifyFirmware, &kVerifyFirmwareVerb}};
  const auto found = verbs.find(name);
  if (found == verbs.end()) throw Error("this rackform does not know the step '" + name + "'");
  return *found->second;
}

void editUnfinished(const Bmc& bmc, const std::function<void(Unfinished&)>& edit) {
  bmc.editNotes([&](Values& notes) {
    auto unfinished = Unfinished::from(notes);
    edit(unfinished);
    unfinished.storeIn(notes);
  });
}

std::string lastBmcReset(Bmc& bmc) {
  const auto manager = bmc.find(bmc.managerUri()).value_or(nullptr);
  return deviceText(JsonView(manager)["LastResetTime"]);
}

const Bundle& bundleOf(const Site& site, const Step& flash) {
  const auto baseline = site.baselines.find(site.machines.at(flash.targets.at(0)).firmware);
  if (baseline != site.baselines.end()) {
    const auto& bundles = baseline->second.bundles;
    const auto found =
        std::ranges::find(bundles, valueOf(flash.arguments, "sha256"), &Bundle::sha256);
    if (found != bundles.end()) return *found;
  }
  throw Error("the site no longer has the bundle that was planned for " + flash.targets.at(0));
}

}  // namespace rackform::redfish
