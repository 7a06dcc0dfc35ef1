#pragma once

// A host's side of a routed fabric, as the files that put it in place at every boot. It is pure.

#include <optional>
#include <string>
#include <vector>

#include "engine/contract/node_settings_host.hpp"

namespace rackform::on_host {

inline constexpr const char* kRailsUnit = "rackform-rails.service";

struct Rails {
  std::string config;   // What programs/rails.py reads.
  std::string digest;   // Of that.
  std::string summary;  // For a plan.

  /// The config first; then the program and its unit, which are the same everywhere.
  std::vector<NodeSettings::File> files() const;
};

/// Nothing unless a fabric configures the device's rail ports.
std::optional<Rails> railsOf(const Site& site, const Device& device);

/// `mode` is "apply", or "check", which changes nothing and prints what differs.
Arguments railsCommand(const char* mode);

}  // namespace rackform::on_host
