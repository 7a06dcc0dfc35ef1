#pragma once

#include <filesystem>

#include "engine/contract/site.hpp"

namespace rackform {

namespace config {
class SiteFiles;
}

/// Reads, checks and lowers a folder or one file, with the built-in catalog beneath it.
/// Resolves no secret and reads no bundle. Throws InvalidInput with every mistake found.
Site loadSite(const std::filesystem::path& path);

/// The same, for files that are kept anywhere.
Site loadSite(const config::SiteFiles& files);

/// The built-in documents alone, as a site with no devices.
Site loadBuiltIns();

/// Only the catalog, suites and BurnIn of these files, which need no Site and no device.
Site loadBurnIn(const std::filesystem::path& path);

}  // namespace rackform
