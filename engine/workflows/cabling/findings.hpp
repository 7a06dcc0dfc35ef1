#pragma once

// What the checks of a fabric last found, as the state keeps it.

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "engine/contract/store.hpp"
#include "engine/domain/cabling/problem.hpp"

namespace rackform::cabling {

struct Findings {
  Time at;  // Of the latest check.
  bool simulated = false;
  std::vector<Problem> problems;
  std::vector<std::string> gaps;  // What the latest check could not verify, a sentence each.
};

/// Nothing if the fabric has never been checked.
std::optional<Findings> lastFindings(const std::string& fabric, Notes& notes);

/// A check may see only a part of the fabric, so the earlier problems for which `stays` holds are
/// kept beside the new ones. It must not use the store. A `partial` check is itself a gap, unless
/// the earlier ones left none.
void keepFindings(const std::string& fabric, const Findings& findings, bool partial,
                  const std::function<bool(const Problem&)>& stays, Notes& notes);

}  // namespace rackform::cabling
