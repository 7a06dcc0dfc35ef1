#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "engine/contract/change.hpp"

namespace rackform {

struct PlannedChange {
  std::string device;
  FieldChange change;
  bool deferred = false;  // An upper bound: the device is read again during apply.
};

struct PlannedVisit {
  std::vector<std::string> devices;  // All that it disturbs.
  Activation disruption = Activation::None;
  int wave = -1;         // 0 is the canary's; -1 if it rolls out no bundle.
  bool resumed = false;  // An earlier run left it half done, so it comes before all others.
};

struct Notice {
  std::string device;
  std::string text;
};

struct Rollout {
  int canary = 0;
  int failureLimit = 1;
  std::set<std::string> proven;  // Bundles that need no canary.
};

/// Everything that an apply will do, as a value.
struct Plan {
  std::string id;  // Also names its run in the journal.
  Time createdAt;
  bool offline = false;
  std::int64_t journalPosition = 0;  // What came after this, the plan knows nothing of.

  /// Every device that was planned for, with the digest of its settings.
  std::map<std::string, std::string> declarations;
  std::vector<PlannedChange> changes;
  std::map<std::string, Verdict> obstacles;  // Devices that will be left alone.
  std::vector<PlannedChange> withheld;       // What differs on those of them that could be read.
  std::vector<Notice> notices;
  std::vector<PlannedVisit> visits;
  /// What others need and was seen running, whether or not it was planned for.
  std::set<std::string> supplying;

  // A saved plan does not keep these.
  std::map<std::string, std::string> leaks;  // Device -> its detectors that show one.
  std::set<std::string> leakingAndOn;

  std::vector<Step> steps;
  Rollout rollout;
  Duration estimate{0};

  /// The devices that its steps work on.
  std::set<std::string> targets() const;
  /// In natural order.
  std::vector<std::string> devicesWith(Outcome obstacle) const;
};

}  // namespace rackform
