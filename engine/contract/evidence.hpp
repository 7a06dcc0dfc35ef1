#pragma once

// What burn-in has measured, and of which hardware.

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "engine/base/clock.hpp"
#include "engine/contract/burn_in.hpp"
#include "engine/domain/judgement.hpp"

namespace rackform {

/// The most that a node's BMC showed during a test.
struct SensorPeaks {
  std::optional<double> celsius;
  std::string hottest;  // That sensor's name.
  std::optional<double> watts;
};

/// One test of one group.
struct Trial {
  std::string id;
  std::string stage;
  std::string stageDigest;
  Scope scope = Scope::Tray;
  int round = 0;  // Those after 0 narrow a failure down, or confirm it.
  std::vector<std::string> nodes;
  std::string shape;  // "18 gb200 trays in 1 rack". Figures of one stage and shape are peers.
  Time startedAt;
  Time endedAt;
  bool simulated = false;
  bool open = true;  // Its stage is not yet decided.
  Judgement judgement;
  std::optional<double> peerFigure;  // Set if it failed only beside its peers, who reach this.
  std::map<std::string, SensorPeaks> peaks;  // By node; empty if nothing was watched.
  std::string log;      // "node:path", if it did not pass. The logs of the others are removed.
  std::string logTail;  // Likewise, its last lines.
};

struct StageResult {
  std::string stage;
  Grade grade = Grade::Unmeasured;
  std::string reason;
  Time at;
  std::vector<std::string> trials;  // All of the stage's in which the node took part.
};

/// What is known of one node for as long as its basis stays the same.
struct Evidence {
  /// What it was measured on: "serial", "firmware.<ID>", "bios", "image", "gpus", "settings",
  /// "cabling", and "thresholds", which stands for the catalog's figures.
  std::map<std::string, std::string> basis;
  std::string suite;  // The last to be run.
  bool simulated = false;
  bool underWay = false;  // A run has begun and not ended, so the next one goes on with it.
  std::string expired;    // Why none of it counts any more; empty while it does.
  std::map<std::string, StageResult> stages;  // By the stage's digest.
};

struct Quarantine {
  std::string reason;
  std::string action;  // What the tool's vendor says to do, if anything.
  std::string by;      // "burn-in", or an operator.
  Time since;
  std::string serial;  // Another unit in its place is not quarantined. Empty if unknown.
  bool simulated = false;
  std::vector<std::string> trials;  // Its evidence, the clearest first.
};

/// What is stored in one go. The maps are by device.
struct EvidenceUpdate {
  std::vector<Trial> trials;
  std::map<std::string, Evidence> evidence;
  std::map<std::string, Quarantine> quarantines;
  std::vector<std::string> lifted;  // Devices whose quarantine ends.
};

}  // namespace rackform
