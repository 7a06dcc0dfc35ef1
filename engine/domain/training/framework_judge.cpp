#include <fmt/format.h>

#include <cmath>

#include "engine/domain/line_judge.hpp"
#include "engine/domain/training/judges.hpp"
#include "engine/domain/training/log_text.hpp"
#include "engine/domain/training/mishaps.hpp"
#include "engine/domain/training/mlperf_log.hpp"
#include "engine/domain/training/step_lines.hpp"

namespace rackform::training {
namespace logs {
namespace {

/// Timestamps may be in whole seconds, which would swamp a shorter run's goodput.
constexpr double kShortestWallSeconds = 60;

/// Whether a line with no line ending is complete all the same.
bool endsLikeAStep(std::string_view line) {
  return line.ends_with('|') || line.ends_with("}}") || line.ends_with('%') ||
         line.ends_with("[39m") || line.ends_with("/GPU");
}

class FrameworkJudge final : public LineJudge {
 public:
  FrameworkJudge(Tool tool, const Catalog& catalog, Expectation expected)
      : tool_(tool), catalog_(catalog), expected_(std::move(expected)) {}

 private:
  void readLine(std::string_view line, bool whole) override {
    if (!whole && !endsLikeAStep(line)) {
      cutOff_ = true;
    } else if (const auto step = stepLineOf(tool_, line)) {
      return readStep(*step);
    } else {
      readPreamble(tool_, line, preamble_, run_);
    }
    mishaps_.read(line, node());
    // Megatron's words when it stops at a time or a step that it was given.
    if (mentions(line, "exiting program") && !mentions(line, "SIGTERM")) stoppedAsTold_ = true;
  }

  void readStep(const StepLine& line) {
    mishaps_.stepped();
    if (line.nanCounted || !std::isfinite(line.loss.value_or(0))) {
      mishaps_.notANumber(line.step ? fmt::format("first at step {}", *line.step) : "at some step");
    }
    if (!line.step) {
      // Megatron-Bridge prints each step twice, and the other line may be filtered out.
      if (!unnumbered_.add(line.seconds.value_or(0))) ++run_.unreadable;
      run_.tflops.add(line.tflops.value_or(0));
      return;
    }
    // Several ranks print one step, and a resumed run repeats some. Each counts once.
    if (latest_ && *line.step <= *latest_->step) return;

    const auto seconds = line.seconds ? line.seconds : secondsSinceLatest(line);
    const bool timed = run_.steps.add(seconds.value_or(0));
    const bool rated = run_.tokensPerGpu.add(line.tokensPerGpu.value_or(0));
    if (tool_ == Tool::Torchtitan ? !rated : !timed) ++run_.unreadable;
    if (timed) run_.stepSeries.add(*line.step, *seconds);
    if (line.loss) run_.lossSeries.add(*line.step, *line.loss);
    run_.tflops.add(line.tflops.value_or(0));
    run_.mfuPercent.add(line.mfuPercent.value_or(0));
    run_.batch = line.batch.value_or(run_.batch);
    run_.sequence = line.sequence.value_or(run_.sequence);
    if (line.lastStep) preamble_.lastStep = line.lastStep;

    if (latest_) stride_ = *line.step - *latest_->step;
    if (!first_) first_ = line;
    latest_ = line;
  }

  std::optional<double> secondsSinceLatest(const StepLine& line) const {
    if (tool_ != Tool::Torchtitan || !latest_ || !latest_->timestamp || !line.timestamp) return {};
    return (*line.timestamp - *latest_->timestamp) / (*line.step - *latest_->step);
  }

  void endNode() override { mishaps_.endNode(); }

  Judgement conclude() override {
    if (run_.steps.count() == 0) run_.steps = unnumbered_;
    // Only every stride-th step is logged, so the last one may not be.
    const bool hasEnd = latest_ && preamble_.lastStep;
    const bool finished =
        stoppedAsTold_ || (hasEnd && *latest_->step + stride_ > *preamble_.lastStep);
    run_.findings = mishaps_.findings(latest_ || unnumbered_.count() > 0, finished);
    if (cutOff_ && !finished) {
      run_.findings.push_back({Grade::Unmeasured, "the log is cut off within a line"});
    } else if (hasEnd && !finished) {
      run_.findings.push_back(
          {preamble_.seen ? Grade::Unmeasured : Grade::Pass,
           fmt::format("{} ends at step {} of {}", preamble_.seen ? "the log" : "this excerpt",
                       *latest_->step, *preamble_.lastStep)});
    }
    if (latest_ && latest_->timestamp && first_->timestamp &&
        *latest_->timestamp - *first_->timestamp >= kShortestWallSeconds) {
      run_.wallSeconds = *latest_->timestamp - *first_->timestamp;
      run_.usefulSteps = *latest_->step - *first_->step;
    }
    auto judgement = judgeRun(tool_, run_, catalog_, expected_);
    if (latest_) {
      judgement.metrics.push_back({"firstStep", static_cast<double>(*first_->step)});
      judgement.metrics.push_back({"lastStep", static_cast<double>(*latest_->step)});
    }
    return judgement;
  }

  Tool tool_;
  const Catalog& catalog_;
  Expectation expected_;
  RunRecord run_;
  Preamble preamble_;
  Mishaps mishaps_;
  StepTimes unnumbered_;
  std::optional<StepLine> first_;
  std::optional<StepLine> latest_;
  int stride_ = 1;
  bool cutOff_ = false;
  bool stoppedAsTold_ = false;
};

}  // namespace
}  // namespace logs

std::unique_ptr<Judge> makeFrameworkJudge(Tool tool, const Catalog& catalog,
                                          const Expectation& expected) {
  if (tool == Tool::Mlperf) return std::make_unique<logs::MlperfLog>(catalog, expected);
  return std::make_unique<logs::FrameworkJudge>(tool, catalog, expected);
}

std::optional<Tool> frameworkOfLine(std::string_view line) {
  if (logs::mentions(line, logs::MlperfLog::kMarker)) return Tool::Mlperf;
  for (const auto tool : {Tool::Megatron, Tool::Nemo, Tool::Torchtitan}) {
    if (logs::stepLineOf(tool, line)) return tool;
  }
  if (logs::mentions(line, "DLLL {")) return Tool::Nemo;
  if (logs::mentions(line, "---- end of arguments ----")) return Tool::Megatron;
  if (logs::mentions(line, "[titan] ")) return Tool::Torchtitan;
  return std::nullopt;
}

}  // namespace rackform::training
