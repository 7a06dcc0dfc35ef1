#pragma once

// What a framework's log says of a run, whichever framework wrote it.

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "engine/domain/judge.hpp"
#include "engine/domain/training/figures.hpp"

namespace rackform::training::logs {

/// What is 0 or empty was not in the log.
struct RunRecord {
  StepTimes steps;
  SeriesBuilder stepSeries{Series::kStepTime};
  SeriesBuilder lossSeries{Series::kLoss};
  std::size_t unreadable = 0;  // Lines that should have held a step's time.

  // The log's own figures, kept for their medians.
  StepTimes tokensPerGpu;
  StepTimes tflops;
  StepTimes mfuPercent;  // Only torchtitan prints one.

  int batch = 0;
  int sequence = 0;
  int layers = 0;
  int nodes = 0;
  int gpus = 0;
  std::string gpuModel;
  std::string precision;
  std::string assumedPrecision = "bf16";
  std::string benchmark;  // MLPerf's name for it.

  double usefulSteps = 0;  // Done within wallSeconds.
  double wallSeconds = 0;

  std::vector<Finding> findings;
};

/// What was trained and on what, from the expectation or else the log.
struct Setting {
  const Workload* workload = nullptr;
  const GpuModel* gpu = nullptr;
  int gpus = 0;
};

Setting settingOf(const RunRecord& run, const Catalog& catalog, const Expectation& expected);

/// Its figures beside the published ones, and a verdict on its steady speed.
Judgement judgeRun(Tool tool, const RunRecord& run, const Catalog& catalog,
                   const Expectation& expected);

}  // namespace rackform::training::logs
