#pragma once

// Whether a machine is safe to change.

#include <optional>
#include <string>
#include <vector>

#include "providers/redfish/leaks.hpp"

namespace rackform::redfish {

struct Serials {
  std::string own;     // What is pinned and shown.
  std::string system;  // Some builders give the whole tray a second one, which a site may declare.
  std::string uuid;    // The system's, which its host has in SMBIOS too.
};

Serials serialsOf(const Facts& facts, JsonView system);

/// Whatever their case, blanks and leading zeros, which spreadsheets drop.
bool sameSerial(std::string_view one, std::string_view other);

/// A leak, the wrong slot, another serial number than the declared or the pinned one (it is pinned
/// when first seen), or a running update, in that order. What cannot be checked goes to `notices`.
/// Of the right unit, it notes what its host is known by.
std::optional<Verdict> findHazard(Bmc& bmc, const Serials& serials,
                                  const std::vector<LeakDetector>& detectors,
                                  std::vector<std::string>& notices);

/// What stops even a person's request: it is another unit, or is being flashed. Pins nothing.
std::optional<Verdict> findHazardToOthers(Bmc& bmc, const Serials& serials);

}  // namespace rackform::redfish
