#pragma once

// The acceptance report.

#include <filesystem>

#include "engine/base/json.hpp"
#include "engine/workflows/burn_in/acceptance.hpp"

namespace rackform::cli {

/// Without its formatVersion.
json::object reportJson(const burn_in::Acceptance& acceptance, Time now);

/// Throws Error if `file` is there and is not a report, or if its folder is not there. For asking
/// before long work: writeReport asks again.
void checkReportFile(const std::filesystem::path& file);

/// One HTML page, or JSON if the name ends in .json. Readers see the old file or the new.
void writeReport(const std::filesystem::path& file, const burn_in::Acceptance& acceptance,
                 Time now);

}  // namespace rackform::cli
