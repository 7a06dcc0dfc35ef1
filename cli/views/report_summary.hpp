#pragma once

// What the report says, worked out once for its page and its JSON. It points into the Acceptance.

#include <cstddef>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "engine/workflows/burn_in/acceptance.hpp"

namespace rackform::cli::report {

using burn_in::RackAcceptance;
using burn_in::Standing;
using burn_in::TrayAcceptance;
using Trials = std::vector<const Trial*>;

/// Near the start of either form, so that a report is known from other files.
inline constexpr std::string_view kKind = "rackform-acceptance-report";

/// Against its thresholds and its peers.
bool passed(const Trial& trial);
/// Null if it has none.
const Metric* headlineOf(const Trial& trial);

/// The runs of one stage on groups of one shape that gave a figure.
struct Peers {
  std::string shape;
  Trials counted;  // Passed in round 0, or as the survivors of a group that failed. Slowest first.
  Trials failed;   // In round 0. Slowest first.
  std::optional<double> scalingPercent;
  const Trial* scaledFrom = nullptr;

  /// The run whose figures stand for them all: the slower of two in the middle. Null if none
  /// passed.
  const Trial* median() const {
    return counted.empty() ? nullptr : counted[(counted.size() - 1) / 2];
  }
};

struct StageSummary {
  const SuiteStage* stage = nullptr;
  std::map<Grade, std::size_t> trays;  // By their result.
  std::size_t notRun = 0;
  std::vector<Peers> peers;                          // The shape with the most runs first.
  Trials failures;                                   // Of round 0.
  std::map<const Trial*, const Trial*> survivorsOf;  // By failure, the retest that passed.

  std::size_t count(Grade grade) const { return trays.contains(grade) ? trays.at(grade) : 0; }
};

struct Outlier {
  const Trial* trial = nullptr;
  double peers = 0;

  double percentBehind() const { return 100 * (1 - headlineOf(*trial)->value / peers); }
};

struct Peak {
  double value = 0;
  const Trial* trial = nullptr;  // Null if nothing was read.
};

struct TrayPeaks {
  Peak celsius;
  Peak watts;
};

/// One part of the evidence's basis, over the trays of one rack model.
struct Setting {
  struct Value {
    std::string text;  // Empty for trays that lack it.
    std::vector<std::string> trays;
  };

  std::string model;
  std::string key;
  std::vector<Value> values;  // The commonest first.
};

struct Summary {
  const burn_in::Acceptance* acceptance = nullptr;
  std::vector<const TrayAcceptance*> trays;
  std::map<Standing, std::size_t> standings;
  std::size_t racks = 0;  // Less those that are away as a whole.
  std::size_t racksAccepted = 0;
  std::size_t gpus = 0;  // Of the trays that are not away.
  std::size_t gpusAccepted = 0;

  std::vector<StageSummary> stages;
  std::vector<Outlier> outliers;  // The farthest behind first.
  Trials notReproduced;           // Failed, and each of their trays went on to pass that stage.
  std::map<std::string, Trials> quarantineRounds;  // By tray, in the order in which they ran.
  std::map<std::string, TrayPeaks> peaks;
  std::vector<Setting> settings;
  std::map<std::string, std::vector<std::string>> sharedSerials;

  std::size_t count(Standing standing) const {
    return standings.contains(standing) ? standings.at(standing) : 0;
  }
  /// "accepted", "partly-accepted" or "not-accepted".
  std::string_view verdict() const;
};

bool isAway(const RackAcceptance& rack);
bool isAccepted(const RackAcceptance& rack);
/// Empty if its evidence lacks it.
std::string basisOf(const TrayAcceptance& tray, const std::string& key);

Summary summarize(const burn_in::Acceptance& acceptance);

}  // namespace rackform::cli::report
