#pragma once

#include <optional>
#include <string>
#include <vector>

namespace rackform {

/// What the count of a transformer's FLOPs depends on.
struct ModelShape {
  /// N, the weights that a token is multiplied by: no input embedding, and only its own experts.
  double activeParameters = 0;
  int layers = 0;
  int heads = 0;
  int qkHeadSize = 0;
  int valueHeadSize = 0;
  int sequence = 0;
  int windowedLayers = 0;  // Those of the layers that attend only to the last `window` tokens.
  int window = 0;
};

struct PublishedResult {
  std::string gpuModel;
  int gpus = 0;
  std::string source;
  std::optional<double> minutes;
  std::optional<int> batch;
  std::optional<double> stepSeconds;
  std::optional<double> tokensPerSecondPerGpu;
};

/// A well-known model, and the results that have been published for it.
struct Workload {
  std::string name;    // "llama31-8b"
  std::string digest;  // Changes when something that decides a verdict does.
  ModelShape shape;
  std::string mlperfBenchmark;  // As its logs name it: "llama31_8b". Empty if it is none.
  int mlperfRuns = 0;           // How many make a score.
  double floorShare = 0.9;      // Of the published tokens/s/GPU, which a run must reach.
  std::vector<PublishedResult> published;
};

}  // namespace rackform
