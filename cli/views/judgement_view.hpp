#pragma once

#include <string>
#include <string_view>

#include "engine/base/json.hpp"
#include "engine/domain/judgement.hpp"

namespace rackform::cli {

/// tool, verdict, reason, metrics (name to number), headline, figures, findings, facts, notTested.
json::object judgementJson(const Judgement& judgement);

/// Its findings, its main figures and what was not tested, a line each. Not its verdict.
std::string judgementText(const Judgement& judgement, std::string_view indent = "  ");

}  // namespace rackform::cli
