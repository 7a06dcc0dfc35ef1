#pragma once

// The figures of a training run. docs/figures.md defines each.

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "engine/domain/gpu_model.hpp"
#include "engine/domain/judgement.hpp"
#include "engine/domain/workload.hpp"

namespace rackform::training {

/// A run's step times, in bounded memory.
class StepTimes {
 public:
  static constexpr std::size_t kMostExact = 65536;

  /// False, and ignored, unless it lies between a nanosecond and 1e9 seconds.
  bool add(double seconds);
  void add(const StepTimes& other);

  std::size_t count() const { return count_; }
  /// The median, which neither warm-up nor stalls move. Exact for up to kMostExact steps, and
  /// within 0.05% beyond. Empty without a step.
  std::optional<double> steady() const;
  /// These are 0 without a step.
  double fastest() const { return fastest_; }
  double slowest() const { return slowest_; }
  double total() const { return total_; }

 private:
  void spill();

  std::vector<double> exact_;
  std::map<int, std::size_t> buckets_;  // By the logarithm, once there are too many.
  std::size_t count_ = 0;
  double fastest_ = 0;
  double slowest_ = 0;
  double total_ = 0;
};

/// Keeps every point up to Series::kMostPoints. Beyond that it keeps the lowest and the highest of
/// each stretch, so that a stall stays visible.
class SeriesBuilder {
 public:
  explicit SeriesBuilder(std::string_view name) : name_(name) {}

  /// Ignores a point that is not finite.
  void add(double x, double y);
  bool empty() const { return stretches_.empty(); }
  Series series() const;

 private:
  struct Kept {
    Series::Point point;
    std::size_t position = 0;
  };
  struct Stretch {
    Kept lowest;
    Kept highest;

    void take(const Stretch& later);
  };

  std::string name_;
  std::vector<Stretch> stretches_;
  std::size_t width_ = 2;
  std::size_t count_ = 0;
};

/// The k in the count of attention's FLOPs.
enum class Attention : std::uint8_t {
  Causal = 3,  // Only what the mask lets through. Every MFU that rackform computes uses this.
  Full = 6,    // The whole square, as torchtitan counts.
};

/// Forward and backward: 6 N + k x layers x heads x (qkHeadSize + valueHeadSize) x sequence.
double flopsPerToken(const ModelShape& shape, Attention attention);

inline double tflopsPerGpu(double tokensPerSecondPerGpu, double flopsPerToken) {
  return tokensPerSecondPerGpu * flopsPerToken / 1e12;
}

/// The metric kMfuPercent, whose basis states k and the precision of the peak. Empty if the GPU
/// has no peak at that precision, or `tflops` is not finite.
std::optional<Metric> mfuMetric(double tflops, Attention attention, const GpuModel& gpu,
                                const std::string& precision);

/// The metric kGoodputPercent: `usefulSteps` x `steadySeconds` over the wall-clock time, and at
/// most 100. A step that was done twice is useful once. Empty unless both times are positive.
std::optional<Metric> goodputMetric(double usefulSteps, double steadySeconds, double wallSeconds);

/// The tokens/s/GPU of `larger` as a percentage of `smaller`'s. Empty unless both have that figure,
/// name the same workload and GPU, and `larger` ran on more GPUs.
std::optional<double> scalingEfficiencyPercent(const Judgement& smaller, const Judgement& larger);

}  // namespace rackform::training
