#pragma once

#include <cstdint>

#include "engine/contract/site.hpp"

namespace rackform::cli {

enum class Fetch : std::uint8_t { No, IfNeeded };

/// Fills in what only the files can tell: their sizes, and their PLDM headers. With IfNeeded, a
/// bundle in use that declares no versions is downloaded, and packages are checked whole. A bad
/// bundle is an error only for a command that goes on to plan for one of its devices.
void readBundles(Site& site, Fetch fetch);

}  // namespace rackform::cli
