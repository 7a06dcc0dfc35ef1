#pragma once

// Pure: the steps that this provider owns. Their verbs and arguments are in saved plans and in the
// journal, so they keep their meaning from release to release.

#include <optional>
#include <string>
#include <vector>

#include "engine/contract/site.hpp"
#include "engine/contract/step.hpp"

namespace rackform::redfish {

namespace verb {
inline constexpr const char* kPassword = "set-password";
inline constexpr const char* kAccount = "set-account";  // username
inline constexpr const char* kNtp = "set-ntp";          // servers
inline constexpr const char* kBios = "set-bios";        // set.<attribute>; expects was.<attribute>
inline constexpr const char* kVerifyBios = "verify-bios";
inline constexpr const char* kBootOrder =
    "set-boot-order";  // entries, absent, revert; expects order
inline constexpr const char* kVerifyBootOrder = "verify-boot-order";
// to, awaitBoot, atOnce, resumeTo, forAuxCycle; expects power
inline constexpr const char* kPower = "power";
inline constexpr const char* kSupply = "switch-supply";        // to, resumeTo; expects power
inline constexpr const char* kGpuCap = "set-gpu-power-cap";    // watts
inline constexpr const char* kLeakPolicy = "set-leak-policy";  // enabled
inline constexpr const char* kLocate = "locate";               // lit
inline constexpr const char* kBootOnce = "boot-once";          // target
inline constexpr const char* kAuxCycle = "aux-cycle";          // cycle, resumeTo
inline constexpr const char* kRestartBmc = "restart-bmc";
inline constexpr const char* kFlash = "flash";  // role, sha256, set.<glob>, ...; expects was.<ID>
inline constexpr const char* kVerifyFirmware = "verify-firmware";
}  // namespace verb

inline constexpr const char* kSet = "set.";
inline constexpr const char* kWas = "was.";

/// A step that writes: it takes the BMC's one write slot.
Step writeStep(const Device& device, const std::string& name, const char* verb, std::string summary,
               Duration estimate);
/// The step that reads back what `write` asked for, once that is in effect.
Step verifyStep(const Step& write, const char* verb, std::string summary);

/// Both switch a shelf's outputs or a cooling unit too.
Step powerOnStep(const Site& site, const Device& device, const std::string& name, bool awaitBoot);
Step powerOffStep(const Site& site, const Device& device, const std::string& name,
                  bool atOnce = false);

Step locateStep(const Device& device, bool lit);
Step bootOnceStep(const Device& device, NetworkBoot from);

/// See PowerControl::activate. `cycle` counts the aux power cycles since the flash.
std::vector<Step> activationSteps(const Site& site, const Device& device, Activation activation,
                                  std::optional<Power> host, const std::string& prefix, int cycle);

}  // namespace rackform::redfish
