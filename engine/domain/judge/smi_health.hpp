#pragma once

#include <optional>
#include <string>
#include <vector>

#include "engine/domain/judge.hpp"
#include "engine/domain/judge/smi_reading.hpp"
#include "engine/domain/judge/tally.hpp"

namespace rackform::judging {

/// What is wrong with one GPU. The texts do not name it, so that GPUs alike can share a finding.
/// Its figures and facts go to the tally. `model` is that of the GPU itself, or null.
std::vector<Finding> examineGpu(const SmiReading& gpu, const GpuModel* model,
                                const Expectation& expected, Tally& tally);

/// One GPU of `nvidia-smi nvlink -s`.
struct NvlinkStatus {
  std::string label;
  std::string name;
  int listed = 0;
  std::vector<int> inactive;
  bool allInactive = false;  // Then no link is listed.
  bool unreadable = false;
  std::optional<double> slowestGBps;

  void read(std::string_view line);
};

/// Likewise. `mayBeCut` for the last GPU of an output.
std::vector<Finding> examineNvlinks(const NvlinkStatus& gpu, const GpuModel* model, bool mayBeCut,
                                    Tally& tally);

}  // namespace rackform::judging
