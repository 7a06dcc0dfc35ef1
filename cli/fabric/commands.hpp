#pragma once

// Each returns the exit code, or throws what main() prints as an error.

#include "cli/options.hpp"

namespace rackform::cli {

int runCablingPlan(const Options& options);
int runCablingCheck(const Options& options);
int runPlace(const Options& options);
int runTopology(const Options& options);
int runRender(const Options& options);

}  // namespace rackform::cli
