#pragma once

#include <string_view>

#include "engine/kinds/lowering.hpp"

namespace rackform::kinds {

/// The `suite` of a BurnIn that runs only its own stages.
inline constexpr std::string_view kNoSuite = "none";

/// One stage with its defaults filled in. Reports what its check cannot use.
SuiteStage stageOf(const Node& node, Lowering& lowering);

/// Lowers a list of stages onto the end of `suite`, and reports a name that is taken.
void appendStages(Suite& suite, const Node& stages, Lowering& lowering);

}  // namespace rackform::kinds
