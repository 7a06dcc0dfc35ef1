#pragma once

// What the commands that run a plan share.

#include "cli/options.hpp"
#include "engine/run/executor.hpp"

namespace rackform::cli {

/// Throws Error unless the operator types yes.
void confirm(const std::string& question);

/// Shows its events as lines of JSON on standard output, or else as progress.
RunResult runWithProgress(const Plan& plan, const Environment& environment, bool asJson);

int exitCodeOf(const RunResult& result, const Options& options);

}  // namespace rackform::cli
