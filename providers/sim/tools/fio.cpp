#include <cmath>

#include "engine/base/json.hpp"
#include "providers/sim/tools/program.hpp"

namespace rackform::sim {
namespace {

constexpr double kDriveBytesPerSecond = 5e9;
constexpr double kDriveOperationsPerSecond = 600'000;

json::object fioDirection(const Invocation& call, double share, double seconds) {
  const double block = call.number("--bs", 4096, 512, 1 << 30);
  const double iops = share * std::min(kDriveBytesPerSecond / block, kDriveOperationsPerSecond);
  const double latency =
      share == 0 ? 0 : 1e9 * call.number("--iodepth", 1, 1, 65536) * share / iops;
  const json::object percentiles{{"50.000000", std::llround(latency)},
                                 {"99.000000", std::llround(2.4 * latency)}};
  return {{"io_bytes", std::llround(iops * block * seconds)},
          {"io_kbytes", std::llround(iops * block * seconds / 1024)},
          {"bw_bytes", std::llround(iops * block)},
          {"bw", std::llround(iops * block / 1024)},
          {"iops", iops},
          {"runtime", std::llround(share == 0 ? 0 : seconds * 1000)},
          {"total_ios", std::llround(iops * seconds)},
          {"clat_ns", json::object{{"mean", latency}, {"percentile", percentiles}}}};
}

Forecast runFio(const Invocation& call, Transcript& out) {
  if (call.option("--output-format") != "json") {
    out.add({}, "fio: only --output-format=json is simulated\n");
    return {{}, 2};
  }
  const double seconds = call.number("--runtime", 10, 1, 1e7);
  const Duration length = durationOf(seconds + 3);
  if (!out.reaches(length)) return {length};
  const std::string pattern = call.option("--rw").value_or("read");
  const bool mixed = pattern == "readwrite" || pattern.ends_with("rw");
  const double reads = mixed ? 0.5 : static_cast<double>(pattern.ends_with("read"));
  const json::object job{{"jobname", call.option("--name").value_or("job")},
                         {"groupid", 0},
                         {"error", 0},
                         {"read", fioDirection(call, reads * call.noise(0), seconds)},
                         {"write", fioDirection(call, (1 - reads) * call.noise(1), seconds)}};
  out.add(length,
          prettyJson(json::object{{"fio version", "fio-3.36"}, {"jobs", json::array(1, job)}}));
  return {length};
}

}  // namespace

Program fioProgram() {
  return {.run = runFio};
}

}  // namespace rackform::sim
