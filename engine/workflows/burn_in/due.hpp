#pragma once

// Which trays of a plan are to be tested, and by which stages.

#include <string>
#include <vector>

#include "engine/plan/assessment.hpp"
#include "engine/plan/plan.hpp"
#include "engine/run/environment.hpp"
#include "engine/workflows/burn_in/steps.hpp"

namespace rackform::burn_in {

struct Candidate {
  const Device* tray = nullptr;
  std::vector<bool> due;  // By stage. With none, it may still keep others company.
  std::string why;
  Preparation::Purpose purpose = Preparation::Purpose::Due;
  bool booting = false;

  bool isDue() const;
};

/// Compares the evidence of the plan's trays with what they are now, and records what has expired.
/// It reads only trays that have evidence, and returns those whose GPUs are in use. Where burn-in
/// is declared, one that cannot be read becomes an obstacle of the plan.
std::set<std::string> reviewEvidence(Plan& plan, const std::vector<Sighting>& sightings,
                                     const Environment& environment);

/// By rack, a tray that the plan leaves alone and that shows a leak.
std::map<std::string, std::string> findLeaks(const Plan& plan, const Environment& environment);

/// For a plan that is about to run: ends the evidence of trays whose firmware or BIOS it has yet to
/// change.
void expireEvidenceFor(const Plan& plan, const Site& site, Store& store);

struct Knowledge {
  std::map<std::string, Evidence> evidence;
  std::map<std::string, Quarantine> quarantines;
  bool simulated = false;
  std::set<std::string> busy;
  std::map<std::string, std::string> leaks;
};

/// Pure. The plan's trays that can be tested, in order; it gains a notice for each of the others.
/// With `again`, what has passed is due too.
std::vector<Candidate> findCandidates(Plan& plan, const std::vector<Sighting>& sightings,
                                      const Stages& stages, const Knowledge& knowledge,
                                      const Site& site, const Providers& providers, bool again);

}  // namespace rackform::burn_in
