#pragma once

// Change::bundle names firmware, an image, or node settings that need a reboot.

#include <algorithm>
#include <string>
#include <string_view>
#include <vector>

#include "engine/contract/change.hpp"

namespace rackform {

/// Providers put this before the digest of settings. It is stored, so it never changes.
inline bool isSettings(std::string_view bundle) {
  return bundle.starts_with("settings:");
}

inline bool rollsOutFirmware(const Change& change) {
  return !change.bundle.empty() && !change.replacesHost && !isSettings(change.bundle);
}

/// Settings that share a visit with another bundle follow its canary, and ask for none of their
/// own.
inline bool ridesAlong(std::string_view bundle, const std::vector<std::string>& bundles) {
  return isSettings(bundle) && !std::ranges::all_of(bundles, isSettings);
}

}  // namespace rackform
