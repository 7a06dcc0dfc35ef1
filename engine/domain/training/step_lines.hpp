#pragma once

// The lines of Megatron, NeMo and torchtitan.

#include <optional>
#include <string_view>

#include "engine/domain/judge.hpp"
#include "engine/domain/training/run_record.hpp"

namespace rackform::training::logs {

/// What one line says of a step.
struct StepLine {
  std::optional<int> step;
  std::optional<int> lastStep;  // That the run is to reach.
  std::optional<double> seconds;
  std::optional<double> loss;
  bool nanCounted = false;
  std::optional<double> tokensPerGpu;
  std::optional<double> tflops;
  std::optional<double> mfuPercent;
  std::optional<int> batch;
  std::optional<int> sequence;
  std::optional<double> timestamp;
};

/// Empty for a line that is not one of this framework's steps.
std::optional<StepLine> stepLineOf(Tool tool, std::string_view line);

/// What a run says of itself before its first step.
struct Preamble {
  bool seen = false;  // So the log is the run's own from its start, not an excerpt.
  std::optional<int> lastStep;
};

void readPreamble(Tool tool, std::string_view line, Preamble& preamble, RunRecord& run);

}  // namespace rackform::training::logs
