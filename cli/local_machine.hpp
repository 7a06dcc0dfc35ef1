#pragma once

#include <filesystem>

#include "engine/contract/site.hpp"

namespace rackform::cli {

/// Under XDG_STATE_HOME, or else the home folder.
std::filesystem::path localStateFolder();

/// A site of one tray, in no rack, that stands for this machine. It takes its BurnIn and catalog
/// from `base`.
Site localSite(Site base, const std::filesystem::path& workDirectory);

}  // namespace rackform::cli
