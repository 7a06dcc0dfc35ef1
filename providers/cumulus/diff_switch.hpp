#pragma once

#include "providers/cumulus/switch_state.hpp"

namespace rackform::cumulus {

namespace verb {
/// Applies a revision, which the switch undoes unless it is confirmed in time.
inline constexpr const char* kPropose = "propose";
/// Confirms that revision, or clears it away.
inline constexpr const char* kSettle = "settle";
inline constexpr const char* kSave = "save";
}  // namespace verb

/// The keys of a step's arguments.
namespace argument {
inline constexpr const char* kInUse = "inUse";        // Traffic may be passing through the switch.
inline constexpr const char* kLeftover = "leftover";  // The revision is an earlier run's.
inline constexpr const char* kEdit = "edit";          // Its digest; among `expected`.
}  // namespace argument

/// Pure. `edit` is the digest of what the plan means to change.
Step proposeStep(const std::string& device, const Values& arguments, const std::string& edit);
Step settleStep(const std::string& device, const Values& arguments, const std::string& edit);

/// Pure.
Diff diffSwitch(const ManagedSwitch& managed, const SwitchState& state);

}  // namespace rackform::cumulus
