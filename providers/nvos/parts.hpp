#pragma once

// The parts of a switch tray that NVOS installs, and which bundle serves which.

#include <span>
#include <string>
#include <string_view>

#include "engine/base/clock.hpp"

namespace rackform::nvos {

inline constexpr const char* kImageId = "NVOS";

struct Part {
  std::string_view role;       // Of the bundle that holds it.
  std::string_view component;  // As NVUE's install action names it.
  std::string_view idPrefix;   // Of the inventory IDs that it changes.
  std::string_view folder;     // Where NVOS looks for its files.
  std::string_view extension;
  Duration installTime;

  bool isImage() const { return component == kImageId; }
  bool changes(std::string_view id) const { return isImage() || id.starts_with(idPrefix); }
  /// "switch-bmc-erot"
  std::string name() const;
  /// A file is named by its bundle's digest, so that no other is mistaken for it.
  std::string fileName(const std::string& sha256) const;
  std::string path(const std::string& sha256) const;
};

/// In the order in which they are installed.
std::span<const Part> allParts();
/// Throws Error.
const Part& partNamed(const std::string& name);

}  // namespace rackform::nvos
