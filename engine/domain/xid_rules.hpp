#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace rackform {

/// In rising order of gravity.
enum class XidAction : std::uint8_t {
  Ignore,
  RestartFabricManager,  // Unless it came with another Xid, which it then follows.
  RestartJob,
  FollowRecoveryAction,  // What Xid 154 asks for, or RestartJob if none comes.
  DecodeNvlink,          // What the NVLink rules make of the message.
  Unspecified,
  UpdateSoftware,
  CheckUvm,
  ContactSupport,
  CheckPowerCabling,
  CheckNvlink,
  DrainPeerTraffic,
  RestartVm,
  ResetGpu,
  DrainAndReset,
  RestartHost,
};

/// As in an XidRules document: "resetGpu".
std::string_view nameOf(XidAction action);
std::optional<XidAction> xidActionNamed(std::string_view name);
/// As advice: "reset the GPU".
std::string_view adviceOf(XidAction action);

/// What an NVLink 5 Xid says.
struct NvlinkError {
  int code = 0;
  bool fatal = false;
  std::optional<std::uint32_t> intrInfo;  // Empty if the line ends before it.
  std::optional<std::uint32_t> errorStatus;
};

/// An exception to "fatal resets the GPU, and the rest is ignored".
struct NvlinkRule {
  int code = 0;
  bool fatal = false;
  std::uint32_t unitBeforeR575 = 0;    // Bits 9-0 of intrInfo.
  std::uint32_t unitFromR575 = 0;      // Bits 6-0.
  std::vector<std::uint32_t> reasons;  // Bits 25-20. Empty for any.
  std::uint32_t statusBits = 0;        // Any one of them in errorStatus. 0 for any status.
  XidAction action = XidAction::Ignore;
};

/// What to do about each Xid.
struct XidRules {
  std::map<int, XidAction> actions;
  std::vector<NvlinkRule> nvlink;  // The last that matches holds.
  std::string digest;              // Changes when a rule does.

  XidAction actionOf(int code) const;
  XidAction actionOf(const NvlinkError& error) const;
};

}  // namespace rackform
