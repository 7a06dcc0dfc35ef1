#pragma once

// Pure: adds burn-in's steps to a plan.

#include <vector>

#include "engine/contract/store.hpp"
#include "engine/plan/plan.hpp"
#include "engine/workflows/burn_in/due.hpp"

namespace rackform::burn_in {

/// Follows the jobs that an earlier run left on the plan's trays, and makes its visits wait for
/// them. It leaves those alone that another live run may be following.
void carryJobs(Plan& plan, const std::vector<StepRecord>& openRecords,
               const std::map<std::string, Lease>& foreignLeases, const Site& site);

/// A rack's stages follow one another as soon as its own trays have had their changes. A stage
/// across racks waits for them all, and for a check of the cables if the fabric can be asked.
void addStages(Plan& plan, const std::vector<Candidate>& candidates, const Stages& stages,
               const Site& site);

}  // namespace rackform::burn_in
