#pragma once

// What each check runs, and what its output is held to. Pure.

#include <optional>
#include <string>
#include <vector>

#include "engine/contract/job.hpp"
#include "engine/contract/site.hpp"

namespace rackform::burn_in {

using Trays = std::vector<const Device*>;

/// Without its ID.
Job jobFor(const SuiteStage& stage, const Trays& trays, const BurnIn& burnIn);

/// Left out if only the exit code counts.
std::optional<Tool> toolOf(const SuiteStage& stage);

Expectation expectationFor(const SuiteStage& stage, const Trays& trays, const Site& site);

/// "18 gb200 trays in 1 rack", or "in 2 NVLink domains" where a rack's partitions are joined.
std::string shapeOf(const Trays& trays, const Site& site);

/// False for a check that only reads what the node already knows.
bool loads(const SuiteStage& stage);

}  // namespace rackform::burn_in
