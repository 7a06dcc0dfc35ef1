#pragma once

#include <filesystem>

#include "engine/domain/judge.hpp"

namespace rackform::training {

/// Scores an MLPerf result folder: its result_*.txt, and scaling.json and system.json if they are
/// there. The score is the metric "minutes". Throws Error only if the folder cannot be read.
Judgement judgeMlperfFolder(const std::filesystem::path& folder, const Catalog& catalog,
                            const Expectation& expected);

}  // namespace rackform::training
