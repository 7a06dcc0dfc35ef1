#pragma once

#include <string>
#include <vector>

#include "engine/contract/evidence.hpp"
#include "engine/contract/site.hpp"

namespace rackform::burn_in {

struct DigestedStage {
  const SuiteStage* stage = nullptr;
  /// Of all that bears on its result. Suites that share a stage share its evidence.
  std::string digest;
};

using Stages = std::vector<DigestedStage>;

/// Whether it tests the scale-out network, or the trays' ports on it.
bool usesPorts(const SuiteStage& stage);

/// The stages of a suite that this site can run, in order. Throws Error if there is no such suite.
Stages stagesOf(const std::string& suite, const Site& site);

/// Why the site cannot run a stage; empty if it can.
std::string whyLeftOut(const SuiteStage& stage, const Site& site);

/// Whether a tray is to be tested by each stage: by those that it has not passed, and by the
/// readings that follow a load among them.
std::vector<bool> dueStages(const Stages& stages, const Evidence& evidence);

/// How many good trays a rack of `trays` needs.
int minimumOf(int trays, const BurnIn& burnIn);

}  // namespace rackform::burn_in
