#include <fmt/format.h>

#include <algorithm>

#include "engine/base/text.hpp"
#include "engine/domain/judge/floors.hpp"
#include "engine/domain/judge/nccl_output.hpp"
#include "engine/domain/judge/scan.hpp"
#include "engine/domain/judge/tool_judge.hpp"

namespace rackform::judging {
namespace {

constexpr double kSmallestTellingBytes = 1e9;  // Below it latency, not the links, sets the figure.
constexpr double kFastestTcpGBps = 50;         // A 400 Gb/s port, which TCP does not fill.
constexpr std::size_t kMostNamedHosts = 64;

std::string messageSize(double bytes) {
  if (bytes >= 0.999 * (1 << 30)) return fmt::format("{:.3g} GiB", bytes / (1 << 30));
  if (bytes >= 1 << 20) return fmt::format("{:.4g} MiB", bytes / (1 << 20));
  return fmt::format("{:.0f} B", bytes);
}

/// The host in "HOST:PID:TID [0] NCCL INFO" or "HOST: Test CUDA failure", after any prefix.
std::string_view hostBefore(std::string_view line, std::string_view mark) {
  std::string_view host;
  for (const auto word : wordsOf(before(line, mark))) {
    const auto bare = has(word, ">:") ? after(word, ">:") : word;
    if (!bare.starts_with('[')) host = before(bare, ":").substr(0, 255);
  }
  return host;
}

bool mayStartRow(std::string_view line) {
  if (hasAny(line, {"#", "NCCL"})) return false;
  return numberOf(firstWord(has(line, ">:") ? after(line, ">:") : line)).has_value();
}

/// The nodes' logs are those of one job, so only the host in a line points at a node.
class NcclJudge final : public ToolJudge {
 public:
  NcclJudge(const Catalog& catalog, const Expectation& expected)
      : ToolJudge(Tool::NcclTests, Reads::LinesAndJson, catalog, expected) {}

 private:
  struct Failure {
    std::string text;
    std::string host;
    bool ofLaterLaunch = false;  // Another run had begun, and had given no row.
  };

  void readLine(std::string_view line, bool whole) override {
    const auto rows = run_.rows;
    if (line.size() >= 12) readText(line);
    // Without a footer, nothing else shows that a larger size was under way.
    if (!whole && rows > 0 && run_.rows == rows && !run_.outOfBounds && mayStartRow(line)) {
      run_.unreadableRow = true;
    }
  }

  void readText(std::string_view line) {
    if (has(line, "NCCL INFO ")) {
      if (hasAny(line, {"Using network Socket", "via NET/Socket"}) &&
          socketHosts_.size() < kMostNamedHosts) {
        socketHosts_.emplace(hostBefore(line, "NCCL INFO "));
      }
    } else if (run_.rows > 0 && NcclTable::startsRun(line)) {
      endRun();
    } else {
      readFailure(line);
    }
    table_.read(line, run_);
  }

  void readFailure(std::string_view line) {
    if (has(line, ": Test ")) {
      const Failure failure{excerpt(line), std::string(hostBefore(line, " Test ")),
                            runs_ > 0 && run_.rows == 0};
      if (hasAny(line, {"uncorrectable", "unspecified launch failure", "Test timeout"})) {
        if (!deviceFailure_) deviceFailure_ = failure;
      } else if (!testFailure_ && hasAny(line, {"CUDA failure", "NCCL failure"})) {
        testFailure_ = failure;
      }
    } else if (runs_ == 0 && run_.rows == 0 && launchFailure_.grade == Grade::Pass) {
      if (hasAny(line, {"not found", "No such file", "could not access", "unable to find the"})) {
        if (missing_.empty() && !has(line, "NCCL")) missing_ = excerpt(line);
      } else if (hasAny(line, {"not enough slots", "was unable to reliably", "srun: error",
                               "Invalid number of GPUs", "Host key verification failed",
                               "Permission denied", "run as root", "MPI_Init"})) {
        launchFailure_ = {Grade::Configuration, "the launch failed: " + excerpt(line)};
      }
      if (has(line, "error while loading shared libraries")) {
        launchFailure_ = {Grade::Configuration, "the launch failed: " + excerpt(line)};
      }
    }
  }

  void readDocument(JsonView document) override {
    auto run = ncclRunOf(document);
    if (!run) return;
    endRun();
    run_ = std::move(*run);
    endRun();
  }

  void endNode() override {
    table_.end(run_);
    if (!jsonTrouble().empty()) brokenJson_ = jsonTrouble();
  }

  void endRun() {
    table_.end(run_);
    if (run_.rows > 0 || run_.unreadableRow) {
      ++runs_;
      if (finished_.size() < Tally::kMostFindings) {
        run_.hosts.clear();
        finished_.push_back(std::move(run_));
      }
    }
    run_ = {};
    table_ = {};
  }

  void conclude() override {
    const bool stillborn =
        runs_ > 0 && run_.rows == 0 && (run_.maxBytes > 0 || run_.promisesFooter);
    endRun();
    reportFailures();
    if (stillborn) say(Grade::Unmeasured, "the last run in the log gave no row of results");
    for (const auto& run : finished_) judgeRun(run);
    if (runs_ > finished_.size()) {
      say(Grade::Unmeasured, fmt::format("only the first {} runs were judged", finished_.size()));
    }
    reportSockets();
    if (runs_ == 0 && tally().grade() == Grade::Pass) {
      if (!brokenJson_.empty()) {
        say(Grade::Unmeasured, fmt::format("the JSON {}", brokenJson_));
      } else {
        say(Grade::Unmeasured, "the output holds no row of results");
      }
    }
  }

  void say(Grade grade, std::string text, std::string action = {}, std::string_view host = {}) {
    tally().add({grade, std::move(text), nodeCalled(host), std::move(action)});
  }

  std::string nodeCalled(std::string_view host) const {
    if (nodes().size() == 1 && expected().nodes <= 1) return nodes().front();
    const auto found = std::ranges::find_if(nodes(), [&](const std::string& name) {
      return name == host || name == before(host, ".");
    });
    return found == nodes().end() ? "" : *found;
  }

  void reportFailures() {
    if (deviceFailure_) {
      // A timeout is printed by the ranks that waited, not by the one that they waited for.
      const bool waited = has(deviceFailure_->text, "Test timeout");
      say(Grade::Hardware, "the run failed: " + deviceFailure_->text, {},
          waited ? "" : deviceFailure_->host);
    } else if (testFailure_ && runs_ > 0 && !testFailure_->ofLaterLaunch &&
               !has(testFailure_->text, "out of memory")) {
      say(Grade::Hardware, "the run failed midway: " + testFailure_->text);
    } else if (testFailure_) {
      say(Grade::Configuration, "the run could not start: " + testFailure_->text,
          "run it again with NCCL_DEBUG=WARN", testFailure_->host);
    }
    if (runs_ > 0 || tally().grade() != Grade::Pass) return;
    if (!missing_.empty() && !has(launchFailure_.text, "shared libraries")) {
      say(Grade::Unmeasured, "a program is missing: " + missing_);
    } else if (launchFailure_.grade != Grade::Pass) {
      say(launchFailure_.grade, launchFailure_.text);
    }
  }

  /// NCCL names a network even when all of the traffic stays on NVLink.
  bool avoidedTcp(const NcclRun& run) const {
    const bool oneHost = run.hostCount == 1 && run.rankLines == run.ranks;
    const bool needsNoNetwork = expected().nodes == 1 || (expected().nodes == 0 && oneHost) ||
                                (expected().racks == 1 && expected().nvlinkAcrossNodes);
    return needsNoNetwork && (!slow_ || run.peak > kFastestTcpGBps);
  }

  void reportSockets() {
    const auto avoided = [this](const NcclRun& run) { return avoidedTcp(run); };
    if (!socketHosts_.empty() && runs_ > 0 && std::ranges::all_of(finished_, avoided)) {
      return say(Grade::Pass, "NCCL found no RDMA network, which this run did not need");
    }
    for (const auto& host : socketHosts_) {
      say(Grade::Configuration,
          fmt::format("NCCL fell back to TCP{} (Using network Socket)",
                      host.empty() ? "" : " on " + excerpt(host)),
          "check NCCL_IB_HCA, the RDMA drivers, and that the job can see /dev/infiniband", host);
    }
  }

  void judgeRun(const NcclRun& run) {
    tally().fact("gpu", run.gpu);
    tally().fact("nccl", run.ncclVersion);
    const double outOfBounds = run.outOfBounds.value_or(0);
    if (run.wrong > 0 || outOfBounds > 0) {
      say(Grade::Hardware,
          fmt::format("the collective gave wrong values: {:g} in the table, {:g} out of bounds",
                      run.wrong, outOfBounds),
          "run dcgmi diag on each node");
    }
    if (isComplete(run)) judgeBandwidth(run);
    tally().count("rows", run.rows);
    tally().count("wrongValues", run.wrong);
    if (run.outOfBounds) tally().count("outOfBounds", outOfBounds);
  }

  bool isComplete(const NcclRun& run) {
    const auto reached = run.reachedLastSize();
    if (run.unreadableRow || !run.largest || run.interruptedBytes > run.largest->bytes) {
      say(Grade::Unmeasured, "a row of the table is cut off or unreadable");
    } else if (!reached.value_or(run.largest->bytes >= kSmallestTellingBytes)) {
      say(Grade::Unmeasured, fmt::format("the run stops at {}, before its last size",
                                         messageSize(run.largest->bytes)));
    } else if (!run.outOfBounds && run.promisesFooter) {
      say(Grade::Unmeasured, "the run stops before its closing lines");
    } else {
      if (!run.outOfBounds) say(Grade::Pass, "the table's closing lines are missing");
      return true;
    }
    return false;
  }

  /// What the output shows outranks what was expected, and a difference is reported.
  CollectiveRun shapeOf(const NcclRun& run) {
    CollectiveRun shape{run.collective(), run.ranks, expected().nodes, run.largest->bytes};
    const auto& wanted = expected().collective;
    if (shape.collective.empty()) shape.collective = wanted;
    if (!wanted.empty() && shape.collective != wanted) {
      mislaunched_ = true;
      say(Grade::Configuration, fmt::format("the run is {}, not {}", shape.collective, wanted));
    }
    const auto [implied, exact] = run.impliedRanks();
    const bool listedAll = run.rankLines == run.ranks && run.ranks > 0;
    const int wantedGpus =
        static_cast<int>(std::min(1e9, 1.0 * expected().nodes * expected().gpusPerNode));
    const bool rowsDropped = exact && run.groups == 1 && implied > run.ranks + 2;
    if (rowsDropped || run.ranks == 0) shape.gpus = exact || wantedGpus == 0 ? implied : wantedGpus;
    if (run.ranks == 0 && exact && std::abs(implied - wantedGpus) <= 2 && wantedGpus > 10) {
      shape.gpus = wantedGpus;
    }
    if (listedAll && !rowsDropped) shape.nodes = std::max(shape.nodes, run.hostCount);
    if (wantedGpus > 0 && shape.gpus != wantedGpus) {
      mislaunched_ = true;
      say(Grade::Configuration,
          fmt::format("the run had {} of the {} expected", counted(shape.gpus, "GPU"), wantedGpus),
          "check the launch, and that the program was built with MPI");
    }
    if (wantedGpus == 0 && (exact || listedAll) && expected().nodes > 0 &&
        shape.gpus % expected().nodes != 0) {
      mislaunched_ = true;
      say(Grade::Configuration,
          fmt::format("the run had {}, which do not divide among {}", counted(shape.gpus, "GPU"),
                      counted(expected().nodes, "node")));
    }
    if (shape.gpus > 0 && (exact || run.ranks > 0 || wantedGpus > 0)) {
      tally().highest({.name = "gpus", .value = 1.0 * shape.gpus});
    }
    shape.gpus /= run.groups;  // NCCL_TESTS_SPLIT: each group's ranks may be one to a node.
    if (shape.gpus > 0) shape.nodes = std::min(shape.nodes, shape.gpus);
    return shape;
  }

  void judgeBandwidth(const NcclRun& run) {
    const NcclRow& row = *run.largest;
    const auto shape = shapeOf(run);
    tally().fact("collective", shape.collective);
    if (!row.checked) tally().notTested("the values: data checks were off");
    if (shape.gpus == 1) return say(Grade::Unmeasured, "a run on one GPU measures no link");

    const auto floor =
        orMinimum(collectiveFloor(shape, modelOf(run.gpu), catalog(), expected()), expected());
    tally().headline("busbwGBps");
    tally().lowest(heldTo(floor, "busbwGBps", row.busbw, "GB/s"));
    tally().lowest({"inPlaceBusbwGBps", row.inPlaceBusbw, "GB/s"});
    tally().lowest({"peakBusbwGBps", run.peak, "GB/s"});
    if (run.average) tally().lowest({"averageBusbwGBps", *run.average, "GB/s"});
    tally().highest({"largestBytes", row.bytes, "B"});
    Series series{.name = std::string(Series::kBandwidth)};
    for (const auto& [bytes, busbw] : run.busbwBySize) series.points.push_back({bytes, busbw});
    tally().series(std::move(series));

    if (!floor.doubt.empty()) tally().add(doubtRemark(floor));
    if (floor.value <= 0) return say(Grade::Unmeasured, "the catalog has no floor for this run");
    if (row.busbw >= floor.value) return holdUnnamedToEveryModel(run, shape);
    slow_ = true;
    const auto text = fmt::format("{} reached {:g} GB/s at {}, under the floor of {:g}",
                                  shape.collective.empty() ? "the run" : shape.collective,
                                  row.busbw, messageSize(row.bytes), floor.value);
    if ((!socketHosts_.empty() && !avoidedTcp(run)) || mislaunched_) {
      say(Grade::Pass, text);  // A setting explains it.
    } else if (row.bytes < kSmallestTellingBytes && !expected().minimum) {
      say(Grade::Unmeasured, text + ", but so small a size cannot fill the links",
          "run it up to 8 GiB: -e 8G");
    } else {
      say(Grade::Hardware, text);
    }
  }

  /// Excerpts and early drivers name no GPU. An A100's healthy figure is a GB300's fault.
  void holdUnnamedToEveryModel(const NcclRun& run, const CollectiveRun& shape) {
    const bool unnamed = run.gpu.empty() || run.gpu == "NVIDIA Graphics Device";
    if (!unnamed || !expected().gpuModel.empty() || expected().minimum) return;
    const auto highest = highestCollectiveFloor(shape, catalog(), expected());
    if (run.largest->busbw >= highest.value) return;
    say(Grade::Unmeasured,
        fmt::format("the output names no GPU, and {:g} GB/s is under the floor of {:g} for {}",
                    run.largest->busbw, highest.value, highest.basis),
        "name the model with --gpu");
  }

  NcclTable table_;
  NcclRun run_;
  std::vector<NcclRun> finished_;  // Judged last: a later node's log may explain a slow run.
  std::size_t runs_ = 0;
  std::set<std::string> socketHosts_;
  std::optional<Failure> deviceFailure_;
  std::optional<Failure> testFailure_;
  Finding launchFailure_;
  std::string missing_;
  std::string_view brokenJson_;
  bool slow_ = false;
  bool mislaunched_ = false;
};

}  // namespace

std::unique_ptr<Judge> makeNcclJudge(const Catalog& catalog, const Expectation& expected) {
  return std::make_unique<NcclJudge>(catalog, expected);
}

}  // namespace rackform::judging
