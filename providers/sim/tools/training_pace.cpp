#include "providers/sim/tools/training_pace.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "providers/sim/tools/bandwidth.hpp"

namespace rackform::sim {
namespace {

constexpr auto kTrainingSizes = std::to_array<TrainingSize>({
    {"dense", "tiny", 131'392, 738'816, 512, 5, 10},
    {"dense", "small", 35'700'000, 201'375'744, 1024, 10, 200},
    {"dense", "tray", 7'248'023'552, 45'904'035'840, 32768, 20, 1000},
    {"dense", "rack", 21'100'000'000, 129'656'684'544, 32768, 10, 500},
    {"moe", "tiny", 277'920, 727'104, 512, 5, 10},
    {"moe", "small", 121'000'000, 184'879'104, 1024, 10, 200},
    {"moe", "tray", 14'000'000'000, 17'440'849'920, 65536, 20, 1000},
    {"moe", "rack", 306'000'000'000, 37'512'376'320, 65536, 10, 500},
});

constexpr double kPeakBf16Flops = 2450e12;
constexpr double kShortestComputeSeconds = 0.008;  // Small models are bound by kernel launches.
constexpr double kWaitGrowthPerDoubling = 0.012;
constexpr double kFewestTimedSteps = 20;
constexpr double kTcpWaitFactor = 30;

}  // namespace

std::optional<TrainingPace> trainingPace(const Invocation& call) {
  const std::string model = call.option("--model").value_or("dense");
  const std::string name = call.option("--size").value_or("tiny");
  const auto* size = std::ranges::find_if(kTrainingSizes, [&](const TrainingSize& one) {
    return one.model == model && one.size == name;
  });
  if (size == kTrainingSizes.end()) return std::nullopt;

  const bool dense = model == "dense";
  const double trayMfu = dense ? 0.45 : 0.32;
  const double trayWait = dense ? 0.05 : 0.15;  // As a share of the compute time.
  const double flops = static_cast<double>(size->flopsPerToken) * size->tokensPerStep;
  const double compute =
      std::max(kShortestComputeSeconds, flops / (kPeakBf16Flops * trayMfu) / (1 + trayWait)) *
      call.noise(0);

  double slowest = 1;
  for (const Tray& tray : call.trays) {
    if (!tray.faults.empty())
      slowest = std::max(slowest, computeSlowdown(tray, weakGpuOf(tray.name)));
  }
  const double share = fabricShare(call);
  const double wait = (trayWait + kWaitGrowthPerDoubling * std::log2(call.trays.size())) *
                      (fallsBackToTcp(call) ? kTcpWaitFactor : 1) / (share > 0 ? share : 1);
  const double seconds = compute * (slowest + wait);
  const double timed = std::ceil(call.number("--seconds", 0, 0, 1e8) / seconds);
  const double steps = call.number("--steps", std::max(timed, kFewestTimedSteps), 1, 1e9);
  return TrainingPace{*size, static_cast<std::uint64_t>(steps), compute, seconds};
}

}  // namespace rackform::sim
