#pragma once

// rackform's own files in the archive for a vendor. Each is a JSON document.

#include <string>
#include <vector>

#include "cli/workspace.hpp"
#include "engine/workflows/floor/scene.hpp"

namespace rackform::cli {

std::string identityText(const Device& device, const floor::Sight& sight, Workspace& workspace);
std::string sensorsText(const std::vector<Sensors::Reading>& readings);
std::string standingText(const Device& device, Workspace& workspace);
/// Without the steps' arguments and tokens.
std::string historyText(const Device& device, Store& store);

}  // namespace rackform::cli
