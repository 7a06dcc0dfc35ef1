#pragma once

#include <cstdint>

#include "engine/contract/site.hpp"

namespace rackform::cli {

enum class Fetch : std::uint8_t { No, IfNeeded };

/// Fills in what only the files can tell: their sizes, and their PLDM headers. With IfNeeded, a
/// bundle in use that declares no versions is downloaded, and must be readable.
void readBundles(Site& site, Fetch fetch);

}  // namespace rackform::cli
