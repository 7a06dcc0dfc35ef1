#pragma once

// Judges of training runs. Their headline is kTokensPerSecondPerGpu.

#include <memory>
#include <optional>
#include <string_view>

#include "engine/domain/judge.hpp"

namespace rackform::training {

// The names of the metrics that they share.
inline constexpr const char* kStepSeconds = "stepSeconds";  // Steady: without the warm-up.
inline constexpr const char* kTokensPerSecondPerGpu = "tokensPerSecondPerGpu";
inline constexpr const char* kTflopsPerGpu = "tflopsPerGpu";
inline constexpr const char* kMfuPercent = "mfuPercent";  // Its basis states k and the precision.
inline constexpr const char* kGoodputPercent = "goodputPercent";
inline constexpr const char* kGpus = "gpus";
/// The fact that names what was trained. Runs that share it can be compared across sizes.
inline constexpr const char* kWorkloadFact = "workload";

/// For rackform's own job.
std::unique_ptr<Judge> makeOwnJobJudge(const Catalog& catalog, const Expectation& expected);
bool isOwnJobLine(std::string_view line);

/// For Megatron, Nemo, Torchtitan, and one run of Mlperf.
std::unique_ptr<Judge> makeFrameworkJudge(Tool tool, const Catalog& catalog,
                                          const Expectation& expected);
/// Which of those wrote this line, if it shows.
std::optional<Tool> frameworkOfLine(std::string_view line);

}  // namespace rackform::training
