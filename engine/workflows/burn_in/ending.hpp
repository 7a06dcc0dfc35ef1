#pragma once

#include <vector>

#include "engine/contract/job.hpp"
#include "engine/domain/judgement.hpp"

namespace rackform::burn_in {

/// Pure. Corrects what a job's output says by how the job ended on each node. `launched` is false
/// if it never ran on all of them.
Judgement withEnding(Judgement output, const Job& job, const std::vector<NodeRun>& runs,
                     bool launched, bool exitCodeDecides);

/// Whether it ended, other than well or because we stopped it.
bool endedBadly(const NodeRun& run);

}  // namespace rackform::burn_in
