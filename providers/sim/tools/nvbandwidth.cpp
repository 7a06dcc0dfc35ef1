#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "engine/base/json.hpp"
#include "providers/sim/tools/bandwidth.hpp"

namespace rackform::sim {
namespace {

constexpr std::chrono::seconds kCopyTestsLength{150};

struct CopyTest {
  const char* name;
  const char* description;
  double rate;
  bool betweenGpus = false;
};

json::object copyResult(const Invocation& call, const CopyTest& test, std::uint64_t& draw) {
  const Tray& tray = call.tray();
  json::array matrix;
  std::vector<double> rates;
  for (int from = 0; from < (test.betweenGpus ? kTrayGpus : 1); ++from) {
    json::array row;
    for (int to = 0; to < kTrayGpus; ++to) {
      if (test.betweenGpus && from == to) {
        row.emplace_back("N/A");
        continue;
      }
      const bool slowed =
          test.betweenGpus && (tray.has(Trap::DeadNvlink, from) || tray.has(Trap::DeadNvlink, to));
      rates.push_back(test.rate * (slowed ? kDeadNvlinkShare : 1) * call.noise(++draw, 0.005));
      row.emplace_back(fmt::format("{:g}", rates.back()));
    }
    matrix.emplace_back(std::move(row));
  }
  const double sum = std::accumulate(rates.begin(), rates.end(), 0.0);
  return {{"average", sum / static_cast<double>(rates.size())},
          {"bandwidth_description", test.description},
          {"bandwidth_matrix", std::move(matrix)},
          {"max", std::ranges::max(rates)},
          {"min", std::ranges::min(rates)},
          {"name", test.name},
          {"status", "Passed"},
          {"sum", sum}};
}

Forecast runNvbandwidth(const Invocation& call, Transcript& out) {
  if (!call.given("-j") && !call.given("--json")) {
    out.add({}, "nvbandwidth: only -j is simulated\n");
    return {{}, 2};
  }
  if (!out.reaches(kCopyTestsLength)) return {kCopyTestsLength};
  const GpuFacts& gpu = call.tray().gpu();
  const std::vector<CopyTest> tests{
      {"host_to_device_memcpy_ce", "memcpy CE CPU(row) -> GPU(column) bandwidth (GB/s)",
       gpu.hostCopyRate},
      {"device_to_host_memcpy_ce", "memcpy CE CPU(row) <- GPU(column) bandwidth (GB/s)",
       gpu.hostCopyRate * 0.965},
      {"device_to_device_memcpy_read_ce", "memcpy CE GPU(row) -> GPU(column) bandwidth (GB/s)",
       gpu.peerCopyRate, true},
      {"device_to_device_memcpy_write_ce", "memcpy CE GPU(row) <- GPU(column) bandwidth (GB/s)",
       gpu.peerCopyRate * 1.009, true},
      {"device_local_copy", "memcpy local GPU(column) bandwidth (GB/s)", gpu.localCopyRate}};
  json::array results;
  std::uint64_t draw = 0;
  for (const auto& test : tests) results.emplace_back(copyResult(call, test, draw));
  const json::object report{{"CUDA Runtime Version", 13000},
                            {"Driver Version", kDriverVersion},
                            {"testcases", std::move(results)},
                            {"version", "v0.8"}};
  out.add(kCopyTestsLength, prettyJson(json::object{{"nvbandwidth", report}}));
  return {kCopyTestsLength};
}

}  // namespace

Program nvbandwidthProgram() {
  return {.loadsGpus = alwaysLoads,
          .exposes = [](const Invocation&) { return Traps{Trap::DeadNvlink}; },
          .run = runNvbandwidth,
          .lastWords = [](const Invocation&, const Death&) -> std::string {
            return "[CUDA_ERROR_ECC_UNCORRECTABLE] uncorrectable ECC error encountered\n";
          }};
}

}  // namespace rackform::sim
