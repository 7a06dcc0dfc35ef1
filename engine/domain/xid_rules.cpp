#include "engine/domain/xid_rules.hpp"

#include <algorithm>
#include <array>

namespace rackform {
namespace {

struct XidActionWords {
  std::string_view name;
  std::string_view advice;
};

constexpr std::array<XidActionWords, 16> kXidActions{{
    {"ignore", "ignore it"},
    {"restartFabricManager", "restart Fabric Manager, unless a job was killed then"},
    {"restartJob", "restart the job"},
    {"followRecoveryAction", "follow Xid 154"},
    {"decodeNvlink", "decode the NVLink error"},
    {"unspecified", "look it up in NVIDIA's Xid catalogue, and add an XidRules document"},
    {"updateSoftware", "update the driver and firmware"},
    {"checkUvm", "check UVM"},
    {"contactSupport", "contact support"},
    {"checkPowerCabling", "check the power cabling"},
    {"checkNvlink", "check the NVLinks, then reset the GPU"},
    {"drainPeerTraffic", "stop peer-to-peer traffic"},
    {"restartVm", "restart the virtual machine"},
    {"resetGpu", "reset the GPU"},
    {"drainAndReset", "drain the node, then reset the GPU"},
    {"restartHost", "restart the host"},
}};

/// No unit's number in one layout is another's in the other, so the driver need not be known.
bool nvlinkRuleMatches(const NvlinkRule& rule, const NvlinkError& error) {
  if (rule.code != error.code || rule.fatal != error.fatal || !error.intrInfo) return false;
  const std::uint32_t info = *error.intrInfo;
  if ((info & 0x3ffU) != rule.unitBeforeR575 && (info & 0x7fU) != rule.unitFromR575) return false;
  if (!rule.reasons.empty() && std::ranges::count(rule.reasons, (info >> 20U) & 0x3fU) == 0) {
    return false;
  }
  return rule.statusBits == 0 || (error.errorStatus.value_or(0) & rule.statusBits) != 0;
}

}  // namespace

std::string_view nameOf(XidAction action) {
  return kXidActions.at(static_cast<std::size_t>(action)).name;
}

std::optional<XidAction> xidActionNamed(std::string_view name) {
  const auto* const found = std::ranges::find(kXidActions, name, &XidActionWords::name);
  if (found == kXidActions.end()) return std::nullopt;
  return static_cast<XidAction>(found - kXidActions.begin());
}

std::string_view adviceOf(XidAction action) {
  return kXidActions.at(static_cast<std::size_t>(action)).advice;
}

XidAction XidRules::actionOf(int code) const {
  const auto found = actions.find(code);
  return found == actions.end() ? XidAction::Unspecified : found->second;
}

XidAction XidRules::actionOf(const NvlinkError& error) const {
  auto action = error.fatal ? XidAction::ResetGpu : XidAction::Ignore;
  for (const auto& rule : nvlink) {
    if (nvlinkRuleMatches(rule, error)) action = rule.action;
  }
  return action;
}

}  // namespace rackform
