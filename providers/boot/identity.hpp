#pragma once

// Whether a machine that boots from the network is the one that the site gives its MAC.

#include <optional>
#include <string>

#include "engine/contract/site.hpp"
#include "engine/contract/store.hpp"

namespace rackform::boot {

/// What a machine's SMBIOS table says of it. Either may be empty, or a placeholder.
struct Smbios {
  std::string uuid;
  std::string serial;

  /// "UUID ..., serial ...", safe to show.
  std::string describe() const;
};

struct OtherMachine {
  std::string device;  // Empty if it is none that the site knows.
};

/// Who the machine is, if that is demonstrably not `expected`, by what the BMCs last showed and the
/// site declares. A serial number that nothing shows proves nothing, since a tray has several.
std::optional<OtherMachine> otherThan(const std::string& expected, const Smbios& machine,
                                      const Site& site, Notes& notes);

}  // namespace rackform::boot
