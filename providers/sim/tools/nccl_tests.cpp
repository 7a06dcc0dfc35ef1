#include <fmt/format.h>

#include <algorithm>

#include "providers/sim/seeded.hpp"
#include "providers/sim/tools/bandwidth.hpp"

namespace rackform::sim {
namespace {

constexpr double kNcclStartSeconds = 20;
constexpr double kLargestMessage = 1e12;
constexpr int kMostRows = 64;

struct NcclTest {
  Collective collective;
  const char* operation;
};

NcclTest ncclTestOf(const Invocation& call) {
  if (call.program == "alltoall_perf") return {Collective::AllToAll, "none"};
  if (call.program == "all_gather_perf") return {Collective::AllGather, "none"};
  if (call.program == "reduce_scatter_perf") {
    return {Collective::ReduceScatter, "sum"};
  }
  return {Collective::AllReduce, "sum"};
}

int ncclGpusPerTray(const Invocation& call) {
  const int perRank = static_cast<int>(call.number("-g", 1, 1, kTrayGpus));
  return std::min(kTrayGpus, perRank * std::max(1, call.mpiRanksPerNode));
}

std::uint64_t ncclPid(const Invocation& call, const Tray& tray, int gpu) {
  return 3000 + seeded(tray.name) % 20000 + (call.mpiRanksPerNode > 0 ? gpu : 0);
}

std::string ncclDevices(const Invocation& call) {
  std::string text = "#\n# Using devices\n";
  int rank = 0;
  for (const Tray& tray : call.trays) {
    for (int gpu = 0; gpu < ncclGpusPerTray(call); ++gpu) {
      text +=
          fmt::format("#  Rank {:2} Group  0 Pid {:6} on {:>10} device {:2} [{}] {}\n", rank++,
                      ncclPid(call, tray, gpu), tray.name, gpu, Tray::gpuBus(gpu), tray.gpu().name);
    }
  }
  if (call.variable("NCCL_DEBUG") != "INFO") return text;
  for (const Tray& tray : call.trays) {
    text += fmt::format("{0}:{1}:{1} [0] NCCL INFO Using network {2}\n", tray.name,
                        ncclPid(call, tray, 0), usesSockets(call, tray) ? "Socket" : "IB");
  }
  return text;
}

constexpr const char* kNcclColumns =
    "#\n#                                                              out-of-place             "
    "          in-place\n"
    "#       size         count      type   redop    root     time   algbw   busbw #wrong     time"
    "   algbw   busbw #wrong\n"
    "#        (B)    (elements)                               (us)  (GB/s)  (GB/s)            (us)"
    "  (GB/s)  (GB/s)\n";

std::string ncclFailure(const Invocation& call, const Tray& tray, bool xid) {
  return fmt::format(
      "{0}: Test {1} failure common.cu:400 '{2}'\n .. {0} pid {3}: Test failure "
      "common.cu:600\n",
      tray.name, xid ? "CUDA" : "NCCL",
      xid ? "uncorrectable ECC error encountered"
          : "remote process exited or there was a network error",
      ncclPid(call, tray, weakGpuOf(tray.name)));
}

/// The first message is never acknowledged.
Forecast failToConnect(const Invocation& call, Transcript& out) {
  constexpr int kNcclError = 3;
  const Duration end = durationOf(2 * kNcclStartSeconds);
  const Tray& tray = call.tray();
  if (!call.variable("NCCL_DEBUG").empty()) {
    out.add(end, fmt::format("{0}:{1}:{1} [0] NCCL WARN NET/IB : Got completion with error 12, "
                             "opcode 0, len 0, vendor err 129\n",
                             tray.name, ncclPid(call, tray, 0)));
  }
  out.add(end, ncclFailure(call, tray, false));
  return {end, kNcclError};
}

Forecast runNcclTest(const Invocation& call, Transcript& out) {
  const NcclTest test = ncclTestOf(call);
  const double smallest = call.number("-b", 32 << 20, 1, kLargestMessage);
  const double largest = call.number("-e", 32 << 20, smallest, kLargestMessage);
  const double factor = call.number("-f", 2, 2, 1024);
  const double iterations = call.number("-n", 20, 1, 1e6);
  const auto ranks = static_cast<double>(call.trays.size()) * ncclGpusPerTray(call);
  const double busFactor = (test.collective == Collective::AllReduce ? 2 : 1) * (ranks - 1) / ranks;
  const double peak = busBandwidth(call, test.collective) * call.noise(0);
  const double latency = call.trays.size() == 1 ? 25 : (usesNetwork(call) ? 120 : 60);

  if (out.reaches({})) {
    out.add({}, fmt::format("# Collective test starting: {}\n# nThread 1 nGpus {} minBytes {:.0f} "
                            "maxBytes {:.0f} step: {:.0f}(factor) warmup iters: 1 iters: {:.0f} "
                            "agg iters: 1 validation: 1 graph: 0\n",
                            call.program, call.number("-g", 1, 1, kTrayGpus), smallest, largest,
                            factor, iterations) +
                    ncclDevices(call) + kNcclColumns);
  }
  if (peak == 0) return failToConnect(call, out);
  double seconds = kNcclStartSeconds;
  double sum = 0;
  std::uint64_t halves = 0;
  auto bytes = static_cast<std::uint64_t>(smallest);
  for (int row = 0; row < kMostRows && static_cast<double>(bytes) <= largest; ++row) {
    const auto size = static_cast<double>(bytes);
    const double elements = size / 4 / (test.collective == Collective::AllReduce ? 1 : ranks);
    std::string line = fmt::format("{:12}  {:12.0f}  {:>8}  {:>6}  {:6}", bytes, elements, "float",
                                   test.operation, -1);
    for (const bool inPlace : {false, true}) {
      const double micros = (latency + size * busFactor / peak / 1e3) * call.noise(++halves, 0.001);
      const double rate = size / micros / 1e3;
      const bool checked = !inPlace || test.collective != Collective::AllToAll;
      line += fmt::format("  {:7.1f}  {:6.2f}  {:6.2f}  {:>5}", micros, rate, rate * busFactor,
                          checked ? "0" : "N/A");
      sum += rate * busFactor;
      seconds += 1 + (iterations + 2) * micros / 1e6;
    }
    out.add(durationOf(seconds), line + '\n');
    bytes *= static_cast<std::uint64_t>(factor);
  }
  out.add(durationOf(seconds),
          fmt::format("# Out of bounds values : 0 OK\n# Avg bus bandwidth    : {:g}\n#\n"
                      "# Collective test concluded: {}\n",
                      sum / static_cast<double>(halves), call.program));
  return {durationOf(seconds)};
}

Traps ncclExposes(const Invocation& call) {
  Traps traps{Trap::DeadNvlink};
  if (usesNetwork(call)) traps.insert(Trap::TcpFallback);
  return traps;
}

std::string ncclLastWords(const Invocation& call, const Death& death) {
  return ncclFailure(call, death.xid ? call.trays[death.node] : call.tray(), death.xid);
}

}  // namespace

Program ncclTestsProgram() {
  return {.loadsGpus = alwaysLoads,
          .exposes = ncclExposes,
          .run = runNcclTest,
          .lastWords = ncclLastWords};
}

}  // namespace rackform::sim
