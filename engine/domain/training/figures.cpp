#include "engine/domain/training/figures.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "engine/domain/training/judges.hpp"

namespace rackform::training {
namespace {

constexpr double kBucketsPerLogUnit = 1001;

int bucketOf(double seconds) {
  return static_cast<int>(std::lround(std::log(seconds) * kBucketsPerLogUnit));
}

double valueAtRank(const std::map<int, std::size_t>& buckets, std::size_t rank) {
  for (const auto& [bucket, count] : buckets) {
    if (rank < count) return std::exp(bucket / kBucketsPerLogUnit);
    rank -= count;
  }
  return 0;
}

}  // namespace

bool StepTimes::add(double seconds) {
  if (!(seconds >= 1e-9 && seconds <= 1e9)) return false;
  fastest_ = count_ == 0 ? seconds : std::min(fastest_, seconds);
  slowest_ = std::max(slowest_, seconds);
  total_ += seconds;
  ++count_;
  exact_.push_back(seconds);
  if (count_ > kMostExact) spill();
  return true;
}

void StepTimes::add(const StepTimes& other) {
  if (other.count_ == 0) return;
  fastest_ = count_ == 0 ? other.fastest_ : std::min(fastest_, other.fastest_);
  slowest_ = std::max(slowest_, other.slowest_);
  total_ += other.total_;
  count_ += other.count_;
  exact_.insert(exact_.end(), other.exact_.begin(), other.exact_.end());
  for (const auto& [bucket, count] : other.buckets_) buckets_[bucket] += count;
  if (count_ > kMostExact) spill();
}

void StepTimes::spill() {
  for (const double seconds : exact_) ++buckets_[bucketOf(seconds)];
  exact_.clear();
}

std::optional<double> StepTimes::steady() const {
  if (count_ == 0) return std::nullopt;
  const auto below = (count_ - 1) / 2;
  const auto above = count_ / 2;
  if (count_ > kMostExact) return (valueAtRank(buckets_, below) + valueAtRank(buckets_, above)) / 2;
  auto sorted = exact_;
  std::ranges::sort(sorted);
  return (sorted[below] + sorted[above]) / 2;
}

void SeriesBuilder::Stretch::take(const Stretch& later) {
  if (later.lowest.point.y < lowest.point.y) lowest = later.lowest;
  if (later.highest.point.y >= highest.point.y) highest = later.highest;
}

void SeriesBuilder::add(double x, double y) {
  if (!std::isfinite(x) || !std::isfinite(y)) return;
  constexpr auto kMostStretches = Series::kMostPoints / 2;
  if (count_ == kMostStretches * width_) {
    for (std::size_t at = 0; at < kMostStretches / 2; ++at) {
      stretches_[at] = stretches_[2 * at];
      stretches_[at].take(stretches_[2 * at + 1]);
    }
    stretches_.resize(kMostStretches / 2);
    width_ *= 2;
  }
  const Kept kept{{x, y}, count_};
  if (count_ % width_ == 0) {
    stretches_.push_back({kept, kept});
  } else {
    stretches_.back().take({kept, kept});
  }
  ++count_;
}

Series SeriesBuilder::series() const {
  Series series{.name = name_};
  for (const auto& stretch : stretches_) {
    const auto [first, last] =
        std::ranges::minmax({stretch.lowest, stretch.highest}, {}, &Kept::position);
    series.points.push_back(first.point);
    if (last.position != first.position) series.points.push_back(last.point);
  }
  return series;
}

double flopsPerToken(const ModelShape& shape, Attention attention) {
  const double sequence = shape.sequence;
  double keys = sequence * shape.layers;
  if (attention == Attention::Causal) {
    const double inWindow = std::min<double>(shape.window, sequence / 2);
    keys = sequence / 2 * (shape.layers - shape.windowedLayers) + inWindow * shape.windowedLayers;
  }
  const double perKey = static_cast<double>(shape.heads) * (shape.qkHeadSize + shape.valueHeadSize);
  return 6 * (shape.activeParameters + perKey * keys);
}

std::optional<Metric> mfuMetric(double tflops, Attention attention, const GpuModel& gpu,
                                const std::string& precision) {
  const auto peak = gpu.peakTflops.find(precision);
  if (peak == gpu.peakTflops.end()) return std::nullopt;
  const double percent = 100 * tflops / peak->second;
  if (!std::isfinite(percent)) return std::nullopt;
  return Metric{
      .name = kMfuPercent,
      .value = percent,
      .unit = "%",
      .basis = fmt::format("k = {}, against the dense {} peak of a {}, {:g} TFLOP/s",
                           static_cast<int>(attention), precision, gpu.name, peak->second)};
}

std::optional<Metric> goodputMetric(double usefulSteps, double steadySeconds, double wallSeconds) {
  const double share = usefulSteps * steadySeconds / wallSeconds;
  if (!(steadySeconds > 0 && wallSeconds > 0 && share >= 0)) return std::nullopt;
  return Metric{.name = kGoodputPercent,
                .value = 100 * std::min(share, 1.0),
                .unit = "%",
                .basis = "useful steps x steady step time / wall-clock time"};
}

std::optional<double> scalingEfficiencyPercent(const Judgement& smaller, const Judgement& larger) {
  const auto factOf = [](const Judgement& run, const char* name) {
    const auto found = run.facts.find(name);
    return found == run.facts.end() ? std::string() : found->second;
  };
  const auto valueOf = [](const Judgement& run, const char* name) {
    const auto* metric = run.metric(name);
    return metric == nullptr ? 0.0 : metric->value;
  };
  const auto workload = factOf(smaller, kWorkloadFact);
  if (workload.empty() || workload != factOf(larger, kWorkloadFact) ||
      factOf(smaller, "gpu") != factOf(larger, "gpu")) {
    return std::nullopt;
  }
  const double fewer = valueOf(smaller, kGpus);
  if (fewer <= 0 || valueOf(larger, kGpus) <= fewer) return std::nullopt;
  const double percent =
      100 * valueOf(larger, kTokensPerSecondPerGpu) / valueOf(smaller, kTokensPerSecondPerGpu);
  if (!std::isfinite(percent) || percent <= 0) return std::nullopt;
  return percent;
}

}  // namespace rackform::training
