#pragma once

#include <string>
#include <vector>

#include "engine/base/json.hpp"
#include "engine/workflows/floor/punch_list.hpp"

namespace rackform::cli {

/// RFC 4180, with a header even if it is empty. No spreadsheet takes a cell for a formula.
std::string punchCsv(const std::vector<floor::PunchItem>& items);
/// Empty if there is nothing to do.
std::string punchText(const std::vector<floor::PunchItem>& items);
json::array punchJson(const std::vector<floor::PunchItem>& items);

}  // namespace rackform::cli
