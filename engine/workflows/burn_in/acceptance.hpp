#pragma once

// Who is accepted, and on what evidence. From the state alone.

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "engine/contract/site.hpp"
#include "engine/contract/store.hpp"
#include "engine/workflows/cabling/standing.hpp"

namespace rackform::burn_in {

enum class Standing : std::uint8_t {
  Accepted,
  Quarantined,
  NotAccepted,  // A stage did not pass, or its rack has too few good trays.
  Untested,     // Never, not to the end, or not since something changed.
  Away,         // Its lifecycle leaves it alone.
};

/// "accepted", "quarantined", "not-accepted", "untested", "away".
std::string_view nameOf(Standing standing);

/// Why, what to do, and by whom.
std::string describe(const Quarantine& quarantine);

struct TrayAcceptance {
  const Device* device = nullptr;
  Standing standing = Standing::Untested;
  std::string reason;
  std::optional<Evidence> evidence;  // It may have expired.
  std::optional<Quarantine> quarantine;
  std::vector<StageResult> stages;  // The results that count, in the suite's order.
};

struct RackAcceptance {
  std::string name;
  std::string model;
  int minimum = 0;
  int good = 0;  // Trays that have passed every stage, selected or not.
  std::vector<TrayAcceptance> trays;

  bool accepted() const { return good >= minimum; }
};

struct Acceptance {
  std::string site;
  std::string suite;
  bool simulated = false;  // Some of its evidence is.
  std::vector<SuiteStage> stages;
  std::vector<std::string> leftOut;  // The names of those that this site cannot run.
  std::vector<RackAcceptance> racks;
  /// Those behind the results and quarantines above, oldest first.
  std::vector<Trial> trials;
  std::vector<std::string> notTested;  // Sentences.
  std::vector<cabling::FabricStanding> fabrics;
};

/// Of the compute trays among `devices`. Simulated evidence counts only if `simulated` is set.
/// Acceptance::stages, trials, notTested and fabrics are filled in only `withTrials`.
Acceptance acceptanceOf(const std::vector<const Device*>& devices, const Site& site, Store& store,
                        bool simulated, bool withTrials);

}  // namespace rackform::burn_in
