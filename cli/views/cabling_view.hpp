#pragma once

#include <optional>
#include <string>
#include <vector>

#include "engine/base/json.hpp"
#include "engine/workflows/cabling/check.hpp"

namespace rackform::cli {

struct CablingOutcome {
  std::string title;  // What was checked, and against what.
  cabling::CheckResult result;
  /// Set if there was no design: the rules that the problems break.
  std::optional<std::vector<std::string>> pattern;
};

std::string cablingText(const CablingOutcome& outcome);

/// The counts are summed over the fabrics.
json::object cablingJson(const std::vector<CablingOutcome>& outcomes, bool simulated);

}  // namespace rackform::cli
