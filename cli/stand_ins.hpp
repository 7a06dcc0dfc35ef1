#pragma once

// What a rehearsal uses in place of the files that a site names. They are written to `directory`.

#include <filesystem>

#include "engine/contract/site.hpp"

namespace rackform::cli {

void substituteBundles(Site& site, const std::filesystem::path& directory);

/// Also moves the boot server to a loopback address that stays the same for this directory.
void substituteImages(Site& site, const std::filesystem::path& directory);

}  // namespace rackform::cli
