#pragma once

#include <string>
#include <vector>

#include "cli/views/trouble.hpp"
#include "engine/workflows/burn_in/acceptance.hpp"

namespace rackform::cli {

/// Each rack's count against its minimum.
std::string rackLines(const burn_in::Acceptance& acceptance);

/// The result of `burn-in run`: each stage's figures, the trays that are not accepted, the racks.
std::string burnInText(const burn_in::Acceptance& acceptance, std::vector<Trouble> troubles,
                       const Options& options);

}  // namespace rackform::cli
