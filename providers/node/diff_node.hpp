#pragma once

#include "providers/node/work.hpp"

namespace rackform::node {

namespace verb {
inline constexpr const char* kConfigure = "configure";
inline constexpr const char* kVerifySettings = "verify-settings";
inline constexpr const char* kBurn = "burn-adapters";
inline constexpr const char* kVerifyAdapters = "verify-adapters";
inline constexpr const char* kAwaitHost = "await-host";
}  // namespace verb

/// The keys of a step's arguments.
namespace argument {
inline constexpr const char* kPart = "part";
inline constexpr const char* kRole = "role";
inline constexpr const char* kDigest = "digest";  // Of the settings, or of the bundle.
/// And a field's name: the plan allows that its change hurts running work.
inline constexpr const char* kMayDisturb = "disturbs.";
}  // namespace argument

/// Pure. A write's `expected` lists all the fields that it may change, unless it is empty.
Diff diffNode(const ManagedNode& node, const HostState& state);

}  // namespace rackform::node
