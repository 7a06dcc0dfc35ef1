#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "engine/base/text.hpp"
#include "engine/domain/line_judge.hpp"
#include "engine/domain/training/figures.hpp"
#include "engine/domain/training/judges.hpp"
#include "engine/domain/training/own_job_digests.hpp"
#include "engine/domain/training/own_job_failures.hpp"
#include "engine/domain/training/own_job_pace.hpp"
#include "engine/domain/training/own_job_records.hpp"

namespace rackform::training {
namespace own {
namespace {

constexpr std::int64_t kFewestStepsToLearn = 10;
constexpr double kLeastFallOfLoss = 0.01;

struct NodeLog {
  std::string name;  // The one to report.
  int launches = 0;
  std::set<int> ranks;
  std::string result;  // Empty until its end.
  bool onCpu = false;
};

/// The clock of one rank, by which goodput is measured.
struct Timeline {
  int rank = 0;
  double began = 0;
  double latest = 0;
  double checkSeconds = 0;
};

class OwnJobJudge final : public LineJudge {
 public:
  OwnJobJudge(const Catalog& catalog, Expectation expected)
      : catalog_(catalog), expected_(std::move(expected)) {}

 private:
  void readLine(std::string_view line, bool whole) override {
    const auto record = readRecord(line);
    if (!record) {
      if (!heard_ && !trimmed(line).empty()) lastForeignLine_ = printable(line, 200);
      return;
    }
    heard_ = true;
    if (std::holds_alternative<OtherVersion>(record->body)) {
      otherVersion_ = true;
    } else if (std::holds_alternative<Unreadable>(record->body)) {
      unreadable_ += whole ? 1 : 0;  // One that is cut off shows as a missing end.
    } else if (NodeLog* log = logOf(record->node)) {
      if (record->rank >= 0) place(record->rank, *log);
      std::visit([&](const auto& body) { take(*record, *log, body); }, record->body);
    }
  }

  void endNode() override {
    if (!heard_ && !node().empty() && silent_.size() < kMostNamed) {
      silent_[node()] = lastForeignLine_;
    }
    heard_ = false;
    lastForeignLine_.clear();
  }

  NodeLog* logOf(const std::string& ownName) {
    const std::pair key{node(), ownName};
    if (std::cmp_greater_equal(logs_.size(), kMostRanks) && !logs_.contains(key)) return nullptr;
    NodeLog& log = logs_[key];
    log.name = node().empty() ? ownName : node();
    return &log;
  }

  void place(int rank, NodeLog& log) {
    const auto index = static_cast<std::size_t>(rank);
    if (rankNodes_.size() <= index) rankNodes_.resize(index + 1);
    if (!rankNodes_[index].empty()) return;
    rankNodes_[index] = log.name;
    log.ranks.insert(rank);
  }

  template <typename Body>
  void take(const Record& /*record*/, NodeLog& /*log*/, const Body& /*body*/) {}

  void take(const Record& /*record*/, NodeLog& log, const Launch& launch) {
    if (!launch_) launch_ = launch;
    mixed_ = mixed_ || ++log.launches > 1 || launch.model != launch_->model ||
             launch.size != launch_->size || launch.nodes != launch_->nodes;
  }

  void take(const Record& record, NodeLog& log, const Start& start) {
    if (!start_) {
      start_ = start;
      timeline_ = {.rank = record.rank, .began = record.time, .latest = record.time};
    }
    alike_ = alike_ && start.gpu == start_->gpu && start.software == start_->software;
    log.onCpu = log.onCpu || !start.cuda;
    if (record.attempt <= restarts_) return;
    restarts_ = record.attempt;
    resumedFrom_ = start.step;
  }

  void take(const Record& record, NodeLog& /*log*/, const Window& window) {
    pace_.add(record.rank, window);
    if (record.rank != timeline_.rank) return;
    timeline_.latest = record.time;
    timeline_.checkSeconds += window.checkSeconds;
  }

  void take(const Record& record, NodeLog& /*log*/, const Check& check) {
    digests_.add(record.rank, record.attempt, check);
  }

  void take(const Record& /*record*/, NodeLog& log, const Checkpoint& checkpoint) {
    if (checkpoint.error.empty()) return;
    unsaved_ = fmt::format("checkpoints: {} could not write one: {}", log.name, checkpoint.error);
  }

  void take(const Record& record, NodeLog& log, const Trouble& trouble) {
    failures_.add(record, log.name, trouble);
  }

  void take(const Record& record, NodeLog& log, const Exit& exit) {
    failures_.add(record, log.name, exit);
    if (record.rank == timeline_.rank && exit.state != "done") timeline_.latest = record.time;
  }

  void take(const Record& /*record*/, NodeLog& log, const End& end) { log.result = end.result; }

  Judgement conclude() override {
    Judgement judgement;
    judgement.tool = "rackform-training";
    judgement.grade = Grade::Pass;
    Judgement gaps = judgement;
    findGaps(gaps);

    digests_.nameCorruptRanks(rankNodes_, alike_, judgement);
    failures_.explain(logs_.size(), start_ ? start_->ranks : 0, gaps.findings.empty(), judgement);
    // A rank on other hardware is not slow for a fault.
    if (alike_) pace_.nameSlowRanks(rankNodes_, judgement);
    for (Finding& gap : gaps.findings) judgement.add(std::move(gap));
    if (launch_) judgement.facts[kWorkloadFact] = launch_->model + "-" + launch_->size;
    if (start_) judgeDevices(judgement);
    if (launch_ && start_ && pace_.lastStep() > 0) {
      judgeLoss(judgement);
      addFigures(judgement);
    }
    if (!unsaved_.empty()) judgement.notTested.push_back(unsaved_);
    if (judgement.grade == Grade::Pass) demandProof(judgement);
    return judgement;
  }

  static void unmeasured(Judgement& judgement, std::string text, std::string node = {}) {
    judgement.add({.grade = Grade::Unmeasured, .text = std::move(text), .node = std::move(node)});
  }

  void findGaps(Judgement& gaps) const {
    if (otherVersion_) unmeasured(gaps, "the log is in a format that this rackform does not know");
    if (mixed_) unmeasured(gaps, "the log holds more than one run");
    for (const auto& [name, lastLine] : silent_) {
      unmeasured(gaps, "the job logged nothing" + (lastLine.empty() ? "" : " but: " + lastLine),
                 name);
    }
    bool stopped = false;
    for (const auto& [key, log] : logs_) {
      stopped = stopped || log.result == "stopped";
      if (gaps.findings.size() >= kMostNamed) continue;
      if (log.result.empty() || log.launches == 0) unmeasured(gaps, "the log is cut off", log.name);
    }
    if (stopped) unmeasured(gaps, "the job was stopped before its end");
    const int nodes = std::max(expected_.nodes, launch_ ? launch_->nodes : 0);
    if (std::cmp_less(logs_.size() + silent_.size(), nodes)) {
      unmeasured(gaps, fmt::format("only {} of {} nodes left a log", logs_.size(), nodes));
    }
    if (logs_.empty() && gaps.findings.empty()) unmeasured(gaps, "the job logged nothing");
  }

  /// What a pass needs beyond the absence of trouble.
  void demandProof(Judgement& judgement) const {
    const auto finished = [](const auto& log) { return log.second.result == "finished"; };
    const auto heard = std::ranges::count_if(rankNodes_, [](auto& name) { return !name.empty(); });
    if (unreadable_ > 0) {
      unmeasured(judgement, counted(unreadable_, "record") + " could not be read");
    } else if (!std::ranges::all_of(logs_, finished) || restarts_ > 0) {
      unmeasured(judgement, "the job failed, and its log does not say why");
    } else if (judgement.headline.empty() || heard < start_->ranks) {
      unmeasured(judgement, "not every rank reported its steps");
    } else if (digests_.empty()) {
      unmeasured(judgement, "no checksums were reported");
    }
  }

  const GpuModel* gpuModel() const {
    if (!start_->cuda) return nullptr;
    return catalog_.findGpu(expected_.gpuModel.empty() ? start_->gpu : expected_.gpuModel);
  }

  void judgeDevices(Judgement& judgement) const {
    if (!start_->gpu.empty()) judgement.facts["gpu"] = start_->gpu;
    if (!start_->software.empty()) judgement.facts["software"] = start_->software;
    if (expected_.gpuModel.empty()) return;
    const GpuModel* found = start_->cuda ? catalog_.findGpu(start_->gpu) : nullptr;
    if (found != nullptr && found != gpuModel()) {
      judgement.add(
          {.grade = Grade::Configuration,
           .text = fmt::format("the job ran on {}, not on {}", start_->gpu, expected_.gpuModel)});
    }
    std::size_t named = 0;
    for (const auto& [key, log] : logs_) {
      if (named >= kMostNamed) break;
      if (log.onCpu) {
        ++named;
        judgement.add({.grade = Grade::Configuration,
                       .text = fmt::format("{} trained on its CPU, not on its GPUs", log.name),
                       .action = "give the job the GPUs, and a PyTorch that is built for CUDA"});
      } else if (!log.result.empty() && !log.ranks.empty() &&
                 std::cmp_less(log.ranks.size(), expected_.gpusPerNode)) {
        ++named;
        unmeasured(
            judgement,
            fmt::format("only {} of {} GPUs trained", log.ranks.size(), expected_.gpusPerNode),
            log.name);
      }
    }
  }

  void judgeLoss(Judgement& judgement) const {
    const auto [first, last] = *pace_.losses();
    if (pace_.lastStep() < kFewestStepsToLearn) {
      unmeasured(judgement, fmt::format("it takes {} steps to show learning, and the log has {}",
                                        kFewestStepsToLearn, pace_.lastStep()));
    } else if (last > first * (1 - kLeastFallOfLoss)) {
      judgement.add(
          {.grade = Grade::Hardware,
           .text = fmt::format("the loss did not fall: {:.4g} at first, {:.4g} at step {}", first,
                               last, pace_.lastStep())});
    }
  }

  /// Sets the floor of the headline and its basis, or says why there is none.
  std::string findFloor(Metric& speed) const {
    if (expected_.minimum) {
      speed.floor = expected_.minimum;
      speed.basis = "the site's own minimum";
      return {};
    }
    if (!start_->cuda) return "a CPU has no floor";
    if (launch_->size != "tray" && launch_->size != "rack") {
      return fmt::format("size {} is too small to load a GPU, and has no floor", launch_->size);
    }
    const GpuModel* gpu = gpuModel();
    if (gpu == nullptr || start_->precision != "bf16" || !gpu->peakTflops.contains("bf16") ||
        !gpu->trainingMfuFloors.contains(launch_->model)) {
      return fmt::format("the catalog has no floor for {} in {}", start_->gpu, start_->precision);
    }
    const double mfu = gpu->trainingMfuFloors.at(launch_->model);
    speed.floor = mfu * gpu->peakTflops.at("bf16") * 1e12 / start_->flopsPerToken;
    speed.basis = fmt::format("{:.3g}% of the BF16 peak of {}", 100 * mfu, gpu->name);
    return {};
  }

  void addFigures(Judgement& judgement) const {
    const double seconds = pace_.steadySeconds().value_or(0);
    if (seconds <= 0) return;
    Metric speed{.name = kTokensPerSecondPerGpu,
                 .value = start_->tokensPerStep / seconds,
                 .unit = "tokens/s/GPU"};
    const std::string noFloor = findFloor(speed);
    if (!speed.floor) {
      judgement.add({.grade = Grade::Unmeasured,
                     .text = "the speed is not judged: " + noFloor,
                     .action = "set a minimum in tokens/s/GPU"});
    } else if (speed.value < *speed.floor) {
      judgement.add({.grade = start_->cuda || expected_.gpuModel.empty() ? Grade::Hardware
                                                                         : Grade::Configuration,
                     .text = fmt::format("{:.0f} tokens/s/GPU is under the floor of {:.0f}",
                                         speed.value, *speed.floor)});
    }

    auto& metrics = judgement.metrics;
    const double tflops = tflopsPerGpu(speed.value, start_->flopsPerToken);
    metrics.push_back({.name = kStepSeconds, .value = seconds, .unit = "s"});
    metrics.push_back(speed);
    metrics.push_back({.name = kTflopsPerGpu, .value = tflops, .unit = "TFLOP/s/GPU"});
    if (const GpuModel* gpu = gpuModel()) {
      const auto& precision = expected_.precision.empty() ? start_->precision : expected_.precision;
      if (auto mfu = mfuMetric(tflops, Attention::Causal, *gpu, precision)) metrics.push_back(*mfu);
    }
    const double wall = timeline_.latest - timeline_.began - timeline_.checkSeconds;
    if (auto goodput = goodputMetric(static_cast<double>(pace_.lastStep()), seconds, wall)) {
      metrics.push_back(*goodput);
    }
    metrics.push_back({.name = kGpus, .value = static_cast<double>(start_->ranks)});
    metrics.push_back({.name = "lossFirst", .value = pace_.losses()->first});
    metrics.push_back({.name = "lossLast", .value = pace_.losses()->last});
    metrics.push_back({.name = "restarts", .value = static_cast<double>(restarts_)});
    judgement.headline = kTokensPerSecondPerGpu;
    judgement.series = pace_.series();

    if (restarts_ > 0) {
      judgement.add({.text = fmt::format("the job resumed from step {}", resumedFrom_)});
    }
    if (start_->distinctLayers > 0) {
      judgement.add({.text = fmt::format("to fit so few GPUs, the layers shared {} sets of weights",
                                         start_->distinctLayers)});
    }
  }

  const Catalog& catalog_;
  Expectation expected_;

  bool heard_ = false;  // Of the node that is being fed.
  std::string lastForeignLine_;
  std::map<std::string, std::string> silent_;  // The last line, by node.
  /// By the name that it was fed under and the name that it gives itself.
  std::map<std::pair<std::string, std::string>, NodeLog> logs_;
  RankNodes rankNodes_;
  std::size_t unreadable_ = 0;
  bool otherVersion_ = false;
  bool mixed_ = false;

  std::optional<Launch> launch_;
  std::optional<Start> start_;
  bool alike_ = true;
  int restarts_ = 0;
  std::int64_t resumedFrom_ = 0;
  std::string unsaved_;
  Timeline timeline_;
  Pace pace_;
  Digests digests_;
  Failures failures_;
};

}  // namespace
}  // namespace own

std::unique_ptr<Judge> makeOwnJobJudge(const Catalog& catalog, const Expectation& expected) {
  return std::make_unique<own::OwnJobJudge>(catalog, expected);
}

}  // namespace rackform::training
