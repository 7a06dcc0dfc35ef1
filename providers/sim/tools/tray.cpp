#include "providers/sim/tools/tray.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "providers/sim/seeded.hpp"

namespace rackform::sim {
namespace {

constexpr GpuFacts kGb200Facts{"NVIDIA GB200", "2941",   189471, 2062, 166, 1200, 27, 200, 768,
                               3270,           "MT4129", 400};
constexpr GpuFacts kGb300Facts{"NVIDIA GB300", "31C2",   284208, 2070, 180, 1400, 38, 210, 769,
                               3310,           "MT4131", 800};

constexpr double kHighestOperatingCelsius = 87;
constexpr double kLoadedCelsius = 68;
constexpr double kOverheatedCelsius = 91.5;  // Past the critical margin, and short of a shutdown.

}  // namespace

const GpuFacts& gpuFactsOf(Hardware hardware) {
  return isGb300(hardware) ? kGb300Facts : kGb200Facts;
}

int weakGpuOf(const std::string& tray) {
  return static_cast<int>(seeded(tray, "weak GPU") % kTrayGpus);
}

GpuReading gpuReading(Hardware hardware, double level, bool overheats) {
  const GpuFacts& gpu = gpuFactsOf(hardware);
  const double celsius =
      std::lerp(gpu.idleCelsius, overheats ? kOverheatedCelsius : kLoadedCelsius, level);
  return {celsius, kHighestOperatingCelsius - celsius,
          std::lerp(gpu.idleWatts, gpu.limitWatts * (overheats ? 0.75 : 0.97), level)};
}

double shownGbps(const RdmaPort& port, const Network& network) {
  if (port.up()) return port.linkGbps();
  return network.ethernet ? 40 : 10;
}

std::uint64_t fabricGuid(const std::string& serial, int index) {
  return seeded(serial, "fabric GUID " + std::to_string(index));
}

int Tray::clique(int index) const {
  return cliques.empty() ? static_cast<int>(1 + seeded(rack, "clique") % 32766)
                         : cliques.at(static_cast<std::size_t>(index));
}

void Tray::strayFromClique() {
  constexpr int kStray = 31'000;
  if (clique(0) != 0) cliques = std::vector<int>(kTrayGpus, kStray + trayIndex);
}

std::string Tray::nvlinkDomain() const {
  const bool whole = cliques.empty() || std::ranges::count(cliques, cliques[0]) == kTrayGpus;
  return whole && clique(0) != 0 ? fmt::format("{}/{}", rack, clique(0)) : name;
}

std::string Tray::gpuUuid(int index) const {
  return "GPU-" + seededUuid(serial, std::to_string(index));
}

std::string Tray::gpuSerial(int index) const {
  return fmt::format("1{:012}", seeded(serial, std::to_string(index / 2)) % 1'000'000'000'000);
}

std::string Tray::gpuBus(int index) {
  return fmt::format("00{}{}:01:00", index / 2, 8 + index % 2);
}

std::vector<RdmaPort> Tray::ports(const Network& network) const {
  if (!cabled.empty()) return cabled;
  const double gbps = network.portGbps > 0 ? network.portGbps : gpu().portGbps;
  std::vector<RdmaPort> all;
  all.reserve(network.ports.size());
  for (const auto& port : network.ports) all.push_back({port, gbps, seeded(serial, port)});
  if (!all.empty()) return all;
  for (int at = 0; at < (network.portCount > 0 ? network.portCount : kTrayGpus); ++at) {
    const std::string port = fmt::format("mlx5_{}", at);
    all.push_back({port, gbps, seeded(serial, port)});
  }
  return all;
}

}  // namespace rackform::sim
