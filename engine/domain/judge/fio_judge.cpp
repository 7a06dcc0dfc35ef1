#include <fmt/format.h>

#include <algorithm>
#include <cerrno>
#include <cmath>
#include <system_error>

#include "engine/base/text.hpp"
#include "engine/domain/judge/floors.hpp"
#include "engine/domain/judge/scan.hpp"
#include "engine/domain/judge/tool_judge.hpp"

namespace rackform::judging {
namespace {

/// A job's speed depends on its settings more than on the disk, so this catches only a sick one.
Floor fioFloor(double bytesPerRequest) {
  constexpr double kMegabytesPerSecond = 50;
  constexpr double kRequestsPerSecond = 1000;
  return {.value = std::min(kMegabytesPerSecond,
                            std::round(kRequestsPerSecond * bytesPerRequest / 1e5) / 10),
          .basis =
              "no published figure fits: 5% of one PCIe 3.0 lane, or 1,000 requests a second "
              "if that is less"};
}

class FioJudge final : public ToolJudge {
 public:
  FioJudge(const Catalog& catalog, const Expectation& expected)
      : ToolJudge(Tool::Fio, Reads::LinesAndJson, catalog, expected) {}

 private:
  void readLine(std::string_view line, bool /*whole*/) override {
    if (complaint_.empty() && line.starts_with("fio: ") && !has(line, "not found")) {
      complaint_ = excerpt(line);
    }
  }

  void readDocument(JsonView document) override {
    tally().fact("fio", document["fio version"].view());
    for (const char* list : {"jobs", "client_stats"}) {
      for (const JsonView job : document[list].items()) {
        if (job["jobname"].exists()) readJob(job);
      }
    }
  }

  void readJob(JsonView job) {
    answered_ = true;
    const auto name = printable(job["jobname"].view(), 64);
    tally().fact("job", name);
    if (const auto error = static_cast<int>(job["error"].integer().value_or(0)); error != 0) {
      const bool ofDisk = error == EIO || error == EILSEQ || error == ENODATA || error == ETIMEDOUT;
      return report(ofDisk ? Grade::Hardware : Grade::Configuration,
                    fmt::format("job {} failed: {}", name,
                                error == EILSEQ ? "data read back wrong"
                                                : std::generic_category().message(error)),
                    ofDisk ? "check the disk's SMART log" : "");
    }
    double bytesPerSecond = 0;
    double requests = 0;
    for (const std::string way : {"read", "write"}) {
      const auto kibPerSecond = jsonNumber(job[way]["bw"]);
      const auto iops = jsonNumber(job[way]["iops"]);
      if (!kibPerSecond || !iops) {
        return report(Grade::Unmeasured,
                      fmt::format("job {} has no readable {} figures", name, way));
      }
      if (*iops <= 0) continue;
      bytesPerSecond += *kibPerSecond * 1024;
      requests += *iops;
      tally().lowest({way + "KiBps", *kibPerSecond, "KiB/s"});
      tally().lowest({way + "Iops", *iops, "IOPS"});
      auto p99 = jsonNumber(job[way]["clat_ns"]["percentile"]["99.000000"]);
      if (!p99) p99 = jsonNumber(job[way]["lat_ns"]["percentile"]["99.000000"]);
      if (p99) tally().highest({way + "P99Nanoseconds", *p99, "ns"});
    }
    if (requests <= 0 || bytesPerSecond <= 0) {
      return report(Grade::Unmeasured, fmt::format("job {} read and wrote nothing", name));
    }
    const auto floor = orMinimum(fioFloor(bytesPerSecond / requests), expected());
    const double megabytes = bytesPerSecond / 1e6;
    tally().headline("bandwidthMBps");
    tally().lowest(heldTo(floor, "bandwidthMBps", megabytes, "MB/s"));
    if (megabytes < floor.value) {
      report(Grade::Hardware, fmt::format("job {} reached {:.4g} MB/s, under the floor of {:g}",
                                          name, megabytes, floor.value));
    }
  }

  void endNode() override {
    if (!answered_ && !complaint_.empty() && jsonTrouble().empty()) {
      report(Grade::Configuration, "fio could not start: " + complaint_);
    } else if (!answered_ || !jsonTrouble().empty()) {
      reportNothing("job in fio's JSON");
    }
    answered_ = false;
    complaint_.clear();
  }

  bool answered_ = false;
  std::string complaint_;
};

}  // namespace

std::unique_ptr<Judge> makeFioJudge(const Catalog& catalog, const Expectation& expected) {
  return std::make_unique<FioJudge>(catalog, expected);
}

}  // namespace rackform::judging
