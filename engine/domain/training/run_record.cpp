#include "engine/domain/training/run_record.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <cstdint>

#include "engine/base/text.hpp"
#include "engine/domain/training/judges.hpp"
#include "engine/domain/training/published.hpp"

namespace rackform::training::logs {
namespace {

int expectedGpus(const RunRecord& run, const Expectation& expected) {
  const std::int64_t nodes = expected.nodes > 0 ? expected.nodes : run.nodes;
  return static_cast<int>(std::min<std::int64_t>(nodes * expected.gpusPerNode, 1'000'000'000));
}

/// MLPerf's descriptions put the model in brackets: "NVIDIA Blackwell GPU (GB200)".
const GpuModel* gpuDescribedAs(std::string description, const Catalog& catalog) {
  std::ranges::replace_if(description, [](char c) { return c == '(' || c == ')'; }, ' ');
  return catalog.findGpu(description);
}

class RunAssessment {
 public:
  RunAssessment(Tool tool, const RunRecord& run, const Catalog& catalog,
                const Expectation& expected)
      : run_(run), catalog_(catalog), expected_(expected), on_(settingOf(run, catalog, expected)) {
    judgement_.tool = nameOf(tool);
    judgement_.grade = Grade::Pass;
    sequence_ =
        run.sequence > 0 || on_.workload == nullptr ? run.sequence : on_.workload->shape.sequence;
  }

  Judgement conclude() {
    for (const auto& finding : run_.findings) judgement_.add(finding);
    describe();
    const auto readable = std::max(run_.steps.count(), run_.tokensPerGpu.count());
    if (readable == 0) {
      judgement_.add({Grade::Unmeasured, "the log holds no training step that can be read"});
      return std::move(judgement_);
    }
    // Ranks that write at once garble a line now and then.
    if (run_.unreadable > 0) {
      judgement_.add({run_.unreadable * 100 > readable ? Grade::Unmeasured : Grade::Pass,
                      counted(run_.unreadable, "line") + " of the log's figures cannot be read"});
    }
    const bool asExpected = checkSetting();
    if (asExpected && on_.workload != nullptr && on_.gpu != nullptr &&
        sequence_ == on_.workload->shape.sequence) {
      published_ = nearestPublished(*on_.workload, on_.gpu->name, on_.gpus,
                                    &PublishedResult::tokensPerSecondPerGpu);
    }
    addStepTimes();
    const auto tokens = tokensPerGpu();
    if (tokens) addThroughput(*tokens, asExpected);
    if (tokens && asExpected && on_.workload != nullptr) {
      addOurFlops(*tokens);
    } else {
      addTheirFlops();
    }
    if (!tokens) judgement_.add({Grade::Unmeasured, whyNoThroughput()});
    const auto steady = run_.steps.steady().value_or(0);
    if (auto goodput = goodputMetric(run_.usefulSteps, steady, run_.wallSeconds)) {
      judgement_.metrics.push_back(std::move(*goodput));
    }
    return std::move(judgement_);
  }

 private:
  void describe() {
    if (on_.workload != nullptr) judgement_.facts[kWorkloadFact] = on_.workload->name;
    if (on_.gpu != nullptr) judgement_.facts["gpu"] = on_.gpu->name;
    if (!run_.benchmark.empty()) judgement_.facts["benchmark"] = run_.benchmark;
    const auto count = [&](const char* name, int value) {
      if (value > 0) judgement_.metrics.push_back({name, static_cast<double>(value)});
    };
    count(kGpus, on_.gpus);
    count("batch", run_.batch);
    count("sequence", sequence_);
    for (const auto* series : {&run_.stepSeries, &run_.lossSeries}) {
      if (!series->empty()) judgement_.series.push_back(series->series());
    }
  }

  /// False if the log contradicts what is said of it.
  bool checkSetting() {
    const auto before = judgement_.findings.size();
    const auto contradict = [&](std::string text) {
      judgement_.add({Grade::Configuration, std::move(text)});
    };
    if (const int gpus = expectedGpus(run_, expected_); gpus > 0 && gpus != on_.gpus) {
      contradict(fmt::format("it ran on {} GPUs, and {} were expected", on_.gpus, gpus));
    }
    const auto* described = gpuDescribedAs(run_.gpuModel, catalog_);
    if (described != nullptr && on_.gpu != nullptr && described != on_.gpu) {
      contradict(fmt::format("it ran on {}, and {} was expected", described->name, on_.gpu->name));
    }
    if (const auto* workload = on_.workload) {
      if (run_.layers > 0 && run_.layers != workload->shape.layers) {
        contradict(fmt::format("the model in the log has {} layers, and {} has {}", run_.layers,
                               workload->name, workload->shape.layers));
      }
      if (!run_.benchmark.empty() && !workload->mlperfBenchmark.empty() &&
          run_.benchmark != workload->mlperfBenchmark) {
        contradict(fmt::format("the log is of {}, not of {}", run_.benchmark, workload->name));
      }
    }
    return judgement_.findings.size() == before;
  }

  void addStepTimes() {
    const auto& steps = run_.steps;
    if (steps.count() == 0) return;
    Metric steady{kStepSeconds, *steps.steady(), "s"};
    steady.basis = "the median of " + counted(steps.count(), "logged step");
    // A step's time means the same only at the same size and batch.
    if (published_ && published_->result->gpus == on_.gpus &&
        published_->result->batch == run_.batch && published_->result->stepSeconds) {
      steady.published = published_->result->stepSeconds;
      steady.basis += "; " + published_->basis;
    }
    judgement_.metrics.push_back(std::move(steady));
    judgement_.metrics.push_back({"fastestStepSeconds", steps.fastest(), "s"});
    judgement_.metrics.push_back({"slowestStepSeconds", steps.slowest(), "s"});
    judgement_.metrics.push_back({"loggedSteps", static_cast<double>(steps.count())});
  }

  std::optional<double> tokensPerGpu() const {
    if (run_.tokensPerGpu.count() > 0) return run_.tokensPerGpu.steady();
    if (run_.batch == 0 || sequence_ == 0 || on_.gpus == 0) return std::nullopt;
    return static_cast<double>(run_.batch) * sequence_ / *run_.steps.steady() / on_.gpus;
  }

  /// Healthy hardware does less for each GPU as a job is spread over many more of them.
  bool outgrowsPublished() const {
    return !expected_.minimum && published_ && on_.gpus > 2.0 * published_->result->gpus;
  }

  /// A run that is not the expected one is held to no floor.
  void addThroughput(double tokens, bool gated) {
    Metric metric{kTokensPerSecondPerGpu, tokens, "tokens/s/GPU", expected_.minimum};
    std::vector<std::string> basis;
    if (published_) {
      metric.published = published_->value;
      basis.push_back(published_->basis);
    }
    if (expected_.minimum) {
      basis.emplace_back("the floor is the site's own");
    } else if (published_) {
      metric.floor = on_.workload->floorShare * published_->value;
      basis.push_back(fmt::format("the floor is {:g}% of that", 100 * on_.workload->floorShare));
    }
    metric.basis = joined(basis, "; ");
    if (gated && !metric.floor) {
      judgement_.add(
          {Grade::Unmeasured, "no floor applies: " + whyNoFloor() +
                                  "; or set your own with --minimum (a stage's minimum)"});
    } else if (gated && tokens < *metric.floor && outgrowsPublished()) {
      judgement_.add(
          {.grade = Grade::Unmeasured,
           .text = fmt::format("{:.0f} tokens/s/GPU is under the floor of {:.0f}, but "
                               "that is from a run on {} GPUs, and this one had {}",
                               tokens, *metric.floor, published_->result->gpus, on_.gpus),
           .action = "set your own floor with --minimum (a stage's minimum)"});
    } else if (gated && tokens < *metric.floor) {
      judgement_.add(
          {.grade = Grade::Hardware,
           .text = fmt::format("{:.0f} tokens/s/GPU is under the floor of {:.0f} ({})", tokens,
                               *metric.floor, metric.basis),
           .action = expected_.minimum
                         ? ""
                         : "if the recipe or precision is not the published one, set a minimum"});
    }
    judgement_.headline = metric.name;
    judgement_.metrics.push_back(std::move(metric));
  }

  void addOurFlops(double tokens) {
    auto shape = on_.workload->shape;
    shape.sequence = sequence_;
    const double perToken = flopsPerToken(shape, Attention::Causal);
    Metric tflops{kTflopsPerGpu, tflopsPerGpu(tokens, perToken), "TFLOP/s"};
    tflops.basis = fmt::format("{:.4g} GFLOP a token, with k = 3", perToken / 1e9);
    if (published_) {
      tflops.published = tflopsPerGpu(published_->value, perToken);
      tflops.basis += "; " + published_->basis;
    }
    judgement_.metrics.push_back(tflops);
    if (on_.gpu == nullptr) return addTheirMfu();

    const auto& known = expected_.precision.empty() ? run_.precision : expected_.precision;
    const auto& precision = known.empty() ? run_.assumedPrecision : known;
    auto mfu = mfuMetric(tflops.value, Attention::Causal, *on_.gpu, precision);
    if (!mfu) {
      return judgement_.add({Grade::Pass, fmt::format("no MFU: the catalog has no {} peak for {}",
                                                      printable(precision, 40), on_.gpu->name)});
    }
    if (known.empty()) mfu->basis += " (the precision is assumed: see --precision)";
    if (published_) {
      mfu->published = mfu->value * published_->value / tokens;
      mfu->basis += "; " + published_->basis;
    }
    judgement_.metrics.push_back(std::move(*mfu));
  }

  void addTheirFlops() {
    if (const auto tflops = run_.tflops.steady()) {
      judgement_.metrics.push_back({.name = kTflopsPerGpu,
                                    .value = *tflops,
                                    .unit = "TFLOP/s",
                                    .basis = "as the framework counts them"});
    }
    addTheirMfu();
  }

  void addTheirMfu() {
    if (run_.mfuPercent.count() == 0) return;
    judgement_.metrics.push_back({.name = kMfuPercent,
                                  .value = *run_.mfuPercent.steady(),
                                  .unit = "%",
                                  .basis = "as torchtitan prints it: k = 6, against a bf16 peak"});
  }

  std::string whyNoThroughput() const {
    std::vector<std::string> missing;
    if (run_.batch == 0) missing.emplace_back("the global batch size");
    if (sequence_ == 0) missing.emplace_back("the sequence length (" + workloadAdvice() + ")");
    if (on_.gpus == 0)
      missing.emplace_back("the number of GPUs (give --nodes and --gpus-per-node)");
    return "no floor applies, as tokens/s/GPU cannot be known: the log lacks " +
           joined(missing, ", and ");
  }

  std::string workloadAdvice() const {
    std::vector<std::string> names;
    names.reserve(catalog_.workloads.size());
    for (const auto& entry : catalog_.workloads) names.push_back(entry.first);
    return "name one of " + joined(names, ", ") + " with --workload or a stage's workload";
  }

  std::string whyNoFloor() const {
    std::vector<std::string> reasons;
    if (on_.workload == nullptr) {
      reasons.push_back("the workload is unknown (" + workloadAdvice() + ")");
    }
    if (on_.gpu == nullptr) reasons.emplace_back("the GPU model is unknown (name it with --gpu)");
    if (!reasons.empty()) return joined(reasons, ", and ");
    return fmt::format(
        "no speed is published for this run of {} on {} with sequences of {} (add one to the "
        "Workload's published)",
        on_.workload->name, on_.gpu->name, sequence_);
  }

  const RunRecord& run_;
  const Catalog& catalog_;
  const Expectation& expected_;
  Setting on_;
  int sequence_ = 0;
  std::optional<PublishedFigure> published_;
  Judgement judgement_;
};

}  // namespace

Setting settingOf(const RunRecord& run, const Catalog& catalog, const Expectation& expected) {
  Setting setting{
      .gpu = gpuDescribedAs(expected.gpuModel.empty() ? run.gpuModel : expected.gpuModel, catalog),
      .gpus = run.gpus > 0 ? run.gpus : expectedGpus(run, expected)};
  for (const auto& [name, workload] : catalog.workloads) {
    const bool logged = !run.benchmark.empty() && workload.mlperfBenchmark == run.benchmark;
    if (expected.workload.empty() ? logged : name == expected.workload) {
      setting.workload = &workload;
      break;
    }
  }
  return setting;
}

Judgement judgeRun(Tool tool, const RunRecord& run, const Catalog& catalog,
                   const Expectation& expected) {
  return RunAssessment(tool, run, catalog, expected).conclude();
}

}  // namespace rackform::training::logs
