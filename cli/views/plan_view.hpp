#pragma once

#include <string>
#include <vector>

#include "cli/views/trouble.hpp"
#include "cli/workspace.hpp"
#include "engine/plan/plan.hpp"

namespace rackform::cli {

/// Identical changes are shown once, so that a site of any size fits a screen.
std::string planText(const Plan& plan, Workspace& workspace);
json::object planJson(const Plan& plan, Workspace& workspace);

}  // namespace rackform::cli
