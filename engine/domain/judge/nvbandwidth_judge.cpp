#include <fmt/format.h>

#include <algorithm>

#include "engine/base/text.hpp"
#include "engine/domain/judge/floors.hpp"
#include "engine/domain/judge/scan.hpp"
#include "engine/domain/judge/tool_judge.hpp"

namespace rackform::judging {
namespace {

/// The kind of copy in GpuModel::copies. Empty for a test that shares links, or times latency.
std::string copyKindOf(std::string_view test) {
  if (hasAny(test, {"device_to_device_memcpy_read", "device_to_device_memcpy_write"}))
    return "peer";
  if (hasAny(test, {"host_to_device_memcpy", "device_to_host_memcpy"})) return "host";
  return test == "device_local_copy" ? "local" : "";
}

struct CopyMatrix {
  std::optional<double> lowest;
  std::string place;  // Of the lowest cell.
  bool unreadable = false;
  std::size_t columns = 0;
  std::string gap;  // The first cell off the diagonal that is N/A.

  void skip(std::size_t row, std::size_t column) {
    columns = std::max(columns, column + 1);
    if (row != column && gap.empty()) gap = fmt::format("row {}, column {}", row, column);
  }

  void add(std::size_t row, std::size_t column, std::optional<double> cell) {
    columns = std::max(columns, column + 1);
    if (!cell || *cell < 0) {
      unreadable = true;
    } else if (!lowest || *cell < *lowest) {
      lowest = cell;
      place = fmt::format("row {}, column {}", row, column);
    }
  }
};

class NvbandwidthJudge final : public ToolJudge {
 public:
  NvbandwidthJudge(const Catalog& catalog, const Expectation& expected)
      : ToolJudge(Tool::Nvbandwidth, Reads::LinesAndJson, catalog, expected) {}

 private:
  void readLine(std::string_view line, bool whole) override {
    if (line.starts_with("SUM ")) {
      const auto words = wordsOf(line);
      const auto sum = words.size() == 3 && (whole || after(words[2], ".").size() == 2)
                           ? numberOf(words[2])
                           : std::nullopt;
      takeTest(printable(words.size() > 1 ? words[1] : "", 80), matrix_.value_or(CopyMatrix{}),
               sum);
      matrix_.reset();
      running_.clear();
    } else if (line.starts_with("Running ")) {
      endUnfinishedTest();
      running_ = printable(before(line.substr(8), "."), 80);
    } else if (line.starts_with("Waived")) {
      waived_ = true;
      tally().count("testsWaived");
      tally().notTested("the tests that nvbandwidth waived");
    } else if (hasAny(line, {"bandwidth (GB/s)", "(column) (ns)"})) {
      matrix_.emplace();
      row_ = 0;
    } else if (line.starts_with("Device ") || line.starts_with("Process ")) {
      takeDevice(before(line.substr(line.rfind(": ") + 1), " ("));
    } else if (line.starts_with("Driver Version: ")) {
      tally().fact("driver", after(line, ": "));
    } else if (line.starts_with("nvbandwidth Version")) {
      promisesNote_ = true;
    } else if (line.starts_with("NOTE: The reported results")) {
      promisesNote_ = false;
    } else if (hasAny(line, {" in expression ", "Invalid value when checking"}) ||
               line.starts_with("Error: ") || line.starts_with("ERROR: ")) {
      takeError(line);
    } else if (matrix_ && whole) {
      readRow(wordsOf(line));
    }
  }

  /// The first line numbers the columns, and each of the others starts with its own number.
  void readRow(const std::vector<std::string_view>& words) {
    if (words.empty() || !countOf(words.front()) || row_++ == 0) return;
    for (std::size_t at = 1; at < words.size(); ++at) {
      if (words[at] == "N/A") {
        matrix_->skip(row_ - 2, at - 1);
      } else {
        matrix_->add(row_ - 2, at - 1, numberOf(words[at]));
      }
    }
  }

  void readDocument(JsonView document) override {
    const JsonView root = document["nvbandwidth"];
    tally().fact("driver", root["Driver Version"].view());
    for (const auto& device : root["GPU Device list"].texts()) {
      takeDevice(before(has(device, ": ") ? after(device, ": ") : device, " ("));
    }
    for (const JsonView test : root["testcases"].items()) readTest(test);
    if (!root["error"].view().empty()) takeError(root["error"].view());
  }

  void readTest(JsonView test) {
    const auto name = printable(test["name"].view(), 80);
    const auto status = test["status"].view();
    if (!test["error"].view().empty()) takeError(test["error"].view());
    if (status == "Waived") {
      waived_ = true;
      tally().count("testsWaived");
      return tally().notTested(name);
    }
    if (status != "Passed") {
      answered_ = true;
      return report(Grade::Unmeasured, fmt::format("{} ended as '{}'", name, excerpt(status)));
    }
    CopyMatrix matrix;
    std::size_t row = 0;
    for (const JsonView cells : test["bandwidth_matrix"].items()) {
      std::size_t column = 0;
      for (const JsonView cell : cells.items()) {
        if (cell.view() == "N/A") {
          matrix.skip(row, column);
        } else {
          matrix.add(row, column, jsonNumber(cell));
        }
        ++column;
      }
      ++row;
    }
    matrix.unreadable = matrix.unreadable || !matrix.lowest;
    takeTest(name, matrix, jsonNumber(test["sum"]));
  }

  void takeDevice(std::string_view name) {
    gpu_ = excerpt(name);
    tally().fact("gpu", gpu_);
    devices_ = std::min(devices_ + 1, 1'000'000);
  }

  void takeError(std::string_view text) {
    answered_ = true;
    if (hasAny(text, {"ECC_UNCORRECTABLE", "ECCUncorrectable"})) {
      return prove("a copy failed: " + excerpt(text), "drain the node, then reset the GPU");
    }
    const bool ofHardware = hasAny(text, {"Invalid value when checking", "UNCORRECTABLE",
                                          "Uncorrectable", "LAUNCH_FAILED", "LaunchFailure"});
    report(ofHardware ? Grade::Hardware : Grade::Configuration,
           (ofHardware ? "a copy failed: " : "nvbandwidth could not run: ") + excerpt(text));
  }

  void takeTest(const std::string& name, const CopyMatrix& matrix, std::optional<double> sum) {
    answered_ = true;
    if (matrix.unreadable || !sum) {
      return report(Grade::Unmeasured, fmt::format("the figures of {} cannot be read", name));
    }
    tally().count("testsRun");
    const std::string unit = has(name, "latency") ? "ns" : "GB/s";
    details_.push_back({name + "_sum", *sum, unit});
    const auto kind = copyKindOf(name);
    if (!kind.empty()) columns_ = std::max(columns_, matrix.columns);
    copiedToPeers_ = copiedToPeers_ || kind == "peer";
    if (kind == "peer" && !matrix.gap.empty()) {
      report(Grade::Unmeasured, fmt::format("{} left out the pair in {}", name, matrix.gap),
             kCheckPeers);
    }
    if (!kind.empty() && matrix.lowest) {
      judgeCopy(name, kind, *matrix.lowest, "in " + matrix.place, true);
    } else if (!kind.empty()) {
      judgeSum(name, kind, *sum);
    } else if (matrix.lowest && unit != "ns") {
      details_.push_back({name, *matrix.lowest, unit});
    }
    if (details_.size() >= Tally::kMostEntries) keepOtherFigures();
  }

  /// Without the matrix only the mean cell is known, and without the number of GPUs only that it is
  /// no lower than it would be on the largest tray.
  void judgeSum(const std::string& name, const std::string& kind, double sum) {
    tally().notTested("the slowest GPU or pair: only sums are shown");
    int gpus = devices_ > 0 ? devices_ : expected().gpusPerNode;
    if (const GpuModel* const model = modelOf(gpu_); gpus == 0 && model != nullptr) {
      gpus = model->gpusPerTray;
    }
    const bool known = gpus > 0;
    for (const auto& entry : catalog().gpus) {
      if (!known) gpus = std::max(gpus, entry.second.gpusPerTray);
    }
    const double cells = std::max(1.0, kind == "peer" ? gpus * (gpus - 1.0) : gpus);
    judgeCopy(name, kind, sum / cells,
              fmt::format("on average{} over {} GPUs", known ? "" : " if spread", gpus), known);
  }

  void judgeCopy(const std::string& name, const std::string& kind, double value,
                 const std::string& where, bool certain) {
    auto floor = copyFloor(kind, modelOf(gpu_), catalog());
    const std::string summary = kind + "CopyGBps";
    if (kind == "peer" && expected().minimum)
      floor = orMinimum(floor.value_or(Floor{}), expected());
    if (!floor) return tally().notTested(kind + " copies: the catalog has no floor for them");
    judged_ = true;
    multinode_ = multinode_ || name.starts_with("multinode");
    if (certain) {
      tally().lowest(heldTo(*floor, summary, value, "GB/s"));
      details_.push_back({name, value, "GB/s"});
    }
    if (!floor->doubt.empty()) tally().add(doubtRemark(*floor));
    if (value >= floor->value) return;
    // Across trays, the log is that of one rank for all of them.
    tally().add({certain ? Grade::Hardware : Grade::Unmeasured,
                 fmt::format("{} reached {:.5g} GB/s {}, under the floor of {:g}", name, value,
                             where, floor->value),
                 name.starts_with("multinode") ? "" : node()});
  }

  void keepOtherFigures() {
    for (auto& metric : details_) tally().lowest(std::move(metric));
    details_.clear();
  }

  void endUnfinishedTest() {
    if (running_.empty() && !matrix_) return;
    answered_ = true;
    report(Grade::Unmeasured,
           "the output stops within " + (running_.empty() ? "a test" : running_));
    running_.clear();
    matrix_.reset();
  }

  /// nvbandwidth succeeds on the GPUs that it sees, and waives what they cannot do.
  void checkCoverage() {
    const int gpus = devices_ > 0 ? devices_ : static_cast<int>(columns_);
    if (answered_ && gpus > 0 && gpus < expected().gpusPerNode) {
      report(Grade::Unmeasured,
             fmt::format("only {} of {} GPUs were tested", gpus, expected().gpusPerNode));
    } else if (gpus > 1 && waived_ && !copiedToPeers_) {
      report(Grade::Unmeasured, "the copies between GPUs were waived", kCheckPeers);
    }
    columns_ = 0;
    waived_ = copiedToPeers_ = false;
  }

  void endNode() override {
    endUnfinishedTest();
    checkCoverage();
    if (std::exchange(promisesNote_, false) && answered_) {
      report(Grade::Unmeasured, "the output stops before its closing note");
    }
    // Under MPI only the first rank prints.
    if ((!answered_ && !multinode_) || !jsonTrouble().empty()) {
      reportNothing("results of nvbandwidth");
    }
    answered_ = false;
    devices_ = 0;
  }

  void conclude() override {
    keepOtherFigures();
    if (!judged_ && tally().grade() == Grade::Pass) {
      report(Grade::Unmeasured, "no test that has a floor was run");
    }
    if (tally().metric("peerCopyGBps") != nullptr) return tally().headline("peerCopyGBps");
    tally().headline("hostCopyGBps");
    if (expected().minimum) {
      report(Grade::Unmeasured, "the minimum is for copies between GPUs, and none was measured");
    }
  }

  static constexpr const char* kCheckPeers = "check nvidia-smi topo -p2p r, and the NVLinks";

  std::string gpu_;
  int devices_ = 0;
  std::string running_;
  std::optional<CopyMatrix> matrix_;
  std::size_t row_ = 0;
  std::vector<Metric>
      details_;              // Each test's sum and lowest cell, kept until the main figures are in.
  std::size_t columns_ = 0;  // Of the widest matrix: one for each GPU.
  bool waived_ = false;
  bool copiedToPeers_ = false;
  bool promisesNote_ = false;
  bool answered_ = false;
  bool judged_ = false;
  bool multinode_ = false;
};

}  // namespace

std::unique_ptr<Judge> makeNvbandwidthJudge(const Catalog& catalog, const Expectation& expected) {
  return std::make_unique<NvbandwidthJudge>(catalog, expected);
}

}  // namespace rackform::judging
