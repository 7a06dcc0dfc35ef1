#pragma once

// What a rehearsal uses in place of the files that a site names. They are written to `directory`.

#include <filesystem>

#include "engine/contract/site.hpp"

namespace rackform::cli {

void substituteBundles(Site& site, const std::filesystem::path& directory);

/// Also moves the boot server to a loopback address that stays the same for this directory.
void substituteImages(Site& site, const std::filesystem::path& directory);

/// Marks the references to InfiniBand's management keys, whose stand-ins must be numbers.
void substituteSubnetKeys(Site& site);
/// Null for a reference that is not marked.
const char* standInSubnetKey(const SecretRef& reference);

}  // namespace rackform::cli
