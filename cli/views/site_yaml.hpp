#pragma once

#include <filesystem>
#include <map>
#include <string>

#include "engine/contract/change.hpp"
#include "engine/contract/site.hpp"

namespace rackform::cli {

/// A site that declares these devices as they are running, with the access that reached them.
/// Paths are written relative to `directory`. Firmware is listed in comments, since a baseline
/// needs bundle files.
std::string adoptingSite(const Site& site, const std::map<std::string, Facts>& found,
                         const std::filesystem::path& directory);

}  // namespace rackform::cli
