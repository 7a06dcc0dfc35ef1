#pragma once

// Puts a stage's trays and trials in the terms of fault isolation. Pure.

#include <string>
#include <vector>

#include "engine/contract/evidence.hpp"
#include "engine/workflows/burn_in/wiring.hpp"

namespace rackform::burn_in {

struct Member {
  const Device* tray = nullptr;
  bool partner = false;
};

/// Drops the trials that cannot count, so that the rest are the question's results, in order.
/// `peers` are trials of the same stage on other trays.
isolation::Question questionOf(const SuiteStage& stage, const std::vector<Member>& members,
                               std::vector<Trial>& trials, const std::vector<Trial>& peers,
                               const BurnIn& burnIn, const Wiring& wiring);

/// What a trial that failed says against one of its trays, or against them all.
Finding complaintOf(const Trial& trial, const std::string& tray);

}  // namespace rackform::burn_in
