#pragma once

// How fast rackform's training job runs on a group of trays. These figures are invented.

#include <cstdint>
#include <optional>
#include <string_view>

#include "providers/sim/tools/program.hpp"

namespace rackform::sim {

/// As in programs/rackform_train/sizes.py.
struct TrainingSize {
  std::string_view model;
  std::string_view size;
  std::int64_t parameters;
  std::int64_t flopsPerToken;
  int tokensPerStep;
  int checkEvery;
  int checkpointEvery;
};

struct TrainingPace {
  TrainingSize size;
  std::uint64_t steps;
  double compute;  // Seconds of a healthy rank's step.
  double seconds;  // Of a step, on every rank.
};

/// Empty for a model or a size that does not exist.
std::optional<TrainingPace> trainingPace(const Invocation& call);

}  // namespace rackform::sim
