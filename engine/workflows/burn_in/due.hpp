#pragma once

// Which trays of a plan are to be tested, and by which stages.

#include <string>
#include <vector>

#include "engine/plan/assessment.hpp"
#include "engine/plan/plan.hpp"
#include "engine/run/environment.hpp"
#include "engine/workflows/burn_in/suite.hpp"

namespace rackform::burn_in {

struct Candidate {
  const Device* tray = nullptr;
  std::vector<bool> due;  // By stage. With none, it may still keep others company.
  std::string why;
  bool again = false;
  bool booting = false;

  bool isDue() const;
};

/// Compares the evidence of the plan's trays with what they are now, and records what has expired.
/// It reads only trays that have evidence. Where burn-in is declared, one that cannot be read
/// becomes an obstacle of the plan.
void reviewEvidence(Plan& plan, const std::vector<Sighting>& sightings,
                    const Environment& environment);

/// For a plan that is about to run: ends the evidence of trays whose firmware or BIOS it changes.
void expireEvidenceFor(const Plan& plan, Store& store);

struct Knowledge {
  std::map<std::string, Evidence> evidence;
  std::map<std::string, Quarantine> quarantines;
  bool simulated = false;
};

/// Pure. The plan's trays that can be tested, in order; it gains a notice for each of the others.
/// With `again`, what has passed is due too.
std::vector<Candidate> findCandidates(Plan& plan, const std::vector<Sighting>& sightings,
                                      const Stages& stages, const Knowledge& knowledge,
                                      const Site& site, const Providers& providers, bool again);

}  // namespace rackform::burn_in
