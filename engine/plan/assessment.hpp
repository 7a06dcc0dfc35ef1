#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "engine/contract/provider.hpp"
#include "engine/contract/site.hpp"
#include "engine/contract/store.hpp"
#include "engine/plan/visit.hpp"

namespace rackform {

struct Sighting {
  Resource resource;
  Observation observation;
};

/// What the state knows that bears on a plan.
struct Circumstances {
  std::map<std::string, Hold> holds;
  std::map<std::string, Lease> foreignLeases;
  std::vector<StepRecord> openRecords;
  std::set<std::string> provenBundles;
  std::set<std::string> leftInVisits;
  Time now;
  std::set<std::string> eraseConsent;
  std::set<std::string> supplying;  // Shelves and cooling units that were seen running.
  std::set<std::string> owedBoot;   // Trays whose switches have started since they last did.
  std::set<std::string> booting;    // Hosts that a run started just before it was cut short.
};

/// What one device needs, or why it is left alone.
struct Assessment {
  DeviceChanges now;       // From what could be seen.
  DeviceChanges enabling;  // Those of `now` that must come before its survey.
  DeviceChanges later;     // The most that its survey can ask for.
  std::vector<Step> carried;
  std::vector<Need> surveyNeeds;
  std::vector<NeedyChange> afterBoot;  // In place, until something boots the host.
  bool deferred = false;
  bool locked = false;      // Deferred for more than its host, which is then a later survey's.
  bool awaitsHost = false;  // Something that is reached through its host is deferred.
  std::optional<Verdict> obstacle;
  std::vector<std::string> notices;

  const Device& device() const { return *now.device; }
  bool hasWork() const { return deferred || !now.changes.empty(); }
  /// All that may have to be done, whether or not it could be seen.
  DeviceChanges upperBound() const;
};

/// Diffs every sighting and sorts out the devices, in the inventory's order. `settled` says
/// whether devices outside the sightings count as ready, as they do for a survey.
std::vector<Assessment> assess(const std::vector<Sighting>& sightings, const Site& site,
                               const Providers& providers, const Circumstances& circumstances,
                               bool settled);

/// Whether this shows a shelf or a cooling unit at work.
bool isSupplying(const Sighting& sighting, const Site& site, const Providers& providers);

Verdict heldVerdict(const Hold& hold);
Verdict leasedVerdict(const std::string& scope, const Lease& lease);

}  // namespace rackform
