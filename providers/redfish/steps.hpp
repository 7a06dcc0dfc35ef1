#pragma once

// How each verb is checked, started and polled. See Provider for what the three mean.

#include <functional>
#include <optional>

#include "providers/redfish/bmc.hpp"
#include "providers/redfish/machine_state.hpp"

namespace rackform::redfish {

inline constexpr Duration kLongestBoot = std::chrono::minutes(10);
/// How long a flash that cannot be watched is left alone.
inline constexpr Duration kLongestFlash = std::chrono::minutes(15);

/// One call for one step.
struct Call {
  Bmc& bmc;
  const Step& step;
  const Attempt& attempt;

  std::string argument(const std::string& key) const;
  bool fresh() const { return attempt.stage == Attempt::Stage::Fresh; }
  bool finished() const { return attempt.stage == Attempt::Stage::Finished; }
  Duration sinceStart() const { return bmc.context().clock.now() - attempt.startedAt; }
  Duration sinceFirstLook() const { return bmc.context().clock.now() - attempt.firstLook; }

  /// Keeps the token, and looks again soon at first and less often as time passes.
  Report keepPolling(std::string detail = {}) const;

  /// Set if the plan expected another value than `seen`.
  std::optional<Report> movedOn(const std::string& key, const std::string& what,
                                const std::string& seen) const;

  /// Ready, unless the device is another one than the plan saw or is unsafe to change now. A
  /// step that can only make it safer passes as much of that as its authority allows.
  Report readyIfSafe(JsonView system, std::string token = {}, std::string seen = {}) const;
};

struct Verb {
  Report (*check)(const Call&) = nullptr;
  Report (*start)(const Call&) = nullptr;
  Report (*poll)(const Call&) = nullptr;
};

extern const Verb kPasswordVerb, kAccountVerb, kNtpVerb;
extern const Verb kBiosVerb, kVerifyBiosVerb, kBootOrderVerb, kVerifyBootOrderVerb;
extern const Verb kPowerVerb, kAuxCycleVerb, kRestartBmcVerb, kSupplyVerb;
extern const Verb kGpuCapVerb, kLeakPolicyVerb, kLocateVerb, kBootOnceVerb;
extern const Verb kFlashVerb, kVerifyFirmwareVerb;

/// Throws Error for a verb that this release does not know.
const Verb& verbNamed(const std::string& name);

void editUnfinished(const Bmc& bmc, const std::function<void(Unfinished&)>& edit);

/// Where power is not declared, a later run must know how to leave a host that this one switched.
void rememberPower(const Call& call);
/// Ends a step that has brought the power to its argument "to".
Report powerReached(const Call& call);
/// The values that a reset action takes; empty if the BMC does not say.
std::vector<std::string> allowedResets(Bmc& bmc, JsonView action);

/// When the BMC says that it last started; empty if it does not say.
std::string lastBmcReset(Bmc& bmc);

/// The bundle of a flash step, from the site. Throws Error if the site no longer has it.
const Bundle& bundleOf(const Site& site, const Step& flash);

}  // namespace rackform::redfish
