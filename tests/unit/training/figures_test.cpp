#include "engine/domain/training/figures.hpp"

#include <cmath>
#include <limits>
#include <random>

#include "tests/unit/training/framework_logs.hpp"

namespace rackform::testing::frameworks {
namespace {

using doctest::Approx;
using training::Attention;
using training::StepTimes;

TEST_CASE("the steady step is the median, exactly for ordinary logs and closely for long ones") {
  std::mt19937 random(1);
  for (const std::size_t count : {1UL, 2UL, 7UL, 1000UL, StepTimes::kMostExact, 100'001UL}) {
    std::lognormal_distribution<double> seconds(static_cast<double>(random() % 8) - 4, 0.7);
    std::vector<double> all(count);
    StepTimes whole;
    StepTimes part;
    for (std::size_t at = 0; at < count; ++at) {
      all[at] = seconds(random);
      (at % 4 == 0 ? part : whole).add(all[at]);
    }
    whole.add(part);
    std::ranges::sort(all);
    const double median = (all[(count - 1) / 2] + all[count / 2]) / 2;
    CAPTURE(count);
    CHECK(whole.count() == count);
    CHECK(whole.fastest() == all.front());
    CHECK(whole.slowest() == all.back());
    CHECK(std::abs(*whole.steady() / median - 1) <= (count > StepTimes::kMostExact ? 5e-4 : 0));
  }
}

TEST_CASE("what is no time is no step") {
  StepTimes times;
  for (const double seconds : {0.0, -1.0, 1e300, std::nan(""), HUGE_VAL}) {
    CHECK_FALSE(times.add(seconds));
  }
  CHECK_FALSE(times.steady());
}

TEST_CASE("a series is bounded and in order, and keeps its highest and lowest points") {
  std::mt19937 random(2);
  for (const std::size_t count : {3UL, 511UL, 512UL, 513UL, 1024UL, 1025UL, 50'000UL}) {
    training::SeriesBuilder builder(Series::kStepTime);
    const auto stall = random() % count;
    const auto dip = (stall + 1 + random() % (count - 1)) % count;
    for (std::size_t at = 0; at < count; ++at) {
      const auto usual = static_cast<double>(10 + random() % 2);
      builder.add(static_cast<double>(at), at == stall ? 99 : at == dip ? 1 : usual);
      builder.add(static_cast<double>(at), std::nan(""));
    }
    const auto points = builder.series().points;
    CAPTURE(count);
    CHECK(points.size() <= Series::kMostPoints);
    CHECK(points.size() >= (count <= Series::kMostPoints ? count : Series::kMostPoints / 2));
    CHECK(std::ranges::adjacent_find(points, std::greater_equal{}, &Series::Point::x) ==
          points.end());
    CHECK(std::ranges::max(points, {}, &Series::Point::y).x == static_cast<double>(stall));
    CHECK(std::ranges::min(points, {}, &Series::Point::y).x == static_cast<double>(dip));
  }
}

TEST_CASE("the built-in shapes give the known GFLOP a token") {
  const auto check = [](const char* name, double causal, double full) {
    const auto& shape = builtInCatalog().workloads.at(name).shape;
    CHECK(training::flopsPerToken(shape, Attention::Causal) / 1e9 == Approx(causal).epsilon(0.003));
    CHECK(training::flopsPerToken(shape, Attention::Full) / 1e9 == Approx(full).epsilon(0.003));
  };
  check("llama31-8b", 51.5, 57.9);
  check("llama31-405b", 2524, 2625);
  check("deepseek-v3", 250, 281);
  check("gpt-oss-20b", 24.1, 31.3);
}

TEST_CASE("an MFU states its convention") {
  const GpuModel gpu{.name = "gb300", .peakTflops = {{"bf16", 2450}, {"fp8", 4900}}};
  const auto fp8 = training::mfuMetric(1635, Attention::Causal, gpu, "fp8");
  CHECK(fp8->value == Approx(33.367).epsilon(1e-4));
  CHECK(fp8->basis == "k = 3, against the dense fp8 peak of a gb300, 4900 TFLOP/s");
  CHECK(training::mfuMetric(1635, Attention::Full, gpu, "bf16")->basis.starts_with("k = 6"));
  CHECK_FALSE(training::mfuMetric(1635, Attention::Causal, gpu, "fp4"));
}

TEST_CASE("goodput is useful time over wall-clock time") {
  CHECK(training::goodputMetric(90, 2, 240)->value == 75);
  CHECK(training::goodputMetric(100, 2, 199)->value == 100);
  CHECK_FALSE(training::goodputMetric(10, 2, 0));
}

TEST_CASE("scaling efficiency compares only runs of one workload") {
  const auto run = [](const char* workload, double gpus, double tokens) {
    return Judgement{
        .metrics = {{training::kGpus, gpus}, {training::kTokensPerSecondPerGpu, tokens}},
        .facts = {{training::kWorkloadFact, workload}}};
  };
  const auto efficiency = training::scalingEfficiencyPercent;
  CHECK(*efficiency(run("a", 2048, 5290), run("a", 8192, 4900)) == Approx(92.63).epsilon(1e-4));
  CHECK_FALSE(efficiency(run("a", 4, 100), run("b", 8, 90)));
  CHECK_FALSE(efficiency(run("", 4, 100), run("", 8, 90)));
  CHECK_FALSE(efficiency(run("a", 8, 100), run("a", 8, 90)));
  CHECK_FALSE(efficiency(run("a", 4, 0), run("a", 8, 90)));
  auto newer = run("a", 8, 190);
  newer.facts["gpu"] = "gb300";
  CHECK_FALSE(efficiency(run("a", 4, 100), newer));
}

}  // namespace
}  // namespace rackform::testing::frameworks
