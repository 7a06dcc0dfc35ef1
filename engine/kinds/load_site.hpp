#pragma once

#include <cstdint>
#include <filesystem>

#include "engine/contract/site.hpp"

namespace rackform {

namespace config {
class SiteFiles;
}

/// What to make of a site that has no devices yet.
enum class EmptySite : std::uint8_t { Refuse, Allow };

/// Reads, checks and lowers a folder or one file, with the built-in catalog beneath it.
/// Resolves no secret and reads no bundle. Throws InvalidInput with every mistake found.
Site loadSite(const std::filesystem::path& path, EmptySite empty = EmptySite::Refuse);

/// The same, for files that are kept anywhere.
Site loadSite(const config::SiteFiles& files, EmptySite empty = EmptySite::Refuse);

/// The built-in documents alone, as a site with no devices.
Site loadBuiltIns();

/// Only the catalog, suites and BurnIn of these files, which need no Site and no device.
Site loadBurnIn(const std::filesystem::path& path);

}  // namespace rackform
