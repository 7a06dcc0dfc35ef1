#include "engine/domain/training/mlperf_log.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "engine/base/json.hpp"
#include "engine/base/text.hpp"
#include "engine/domain/training/log_text.hpp"

namespace rackform::training::logs {
namespace {

constexpr double kMillisecondsPerMinute = 60'000;
constexpr double kMostUntimedMinutes = 30;

/// Nothing in these logs is negative, or anywhere near this large.
std::optional<double> quantityOf(const JsonView& view) {
  if (!view.exists() || !view.value()->is_number()) return std::nullopt;
  const auto value = view.value()->to_number<double>();
  return value >= 0 && value < 1e15 ? std::optional(value) : std::nullopt;
}

int wholeOf(const JsonView& view) {
  return static_cast<int>(std::min(quantityOf(view).value_or(0), 1e9));
}

}  // namespace

MlperfLog::MlperfLog(const Catalog& catalog, Expectation expected)
    : catalog_(catalog), expected_(std::move(expected)) {
  run_.assumedPrecision = "fp8";
}

void MlperfLog::readLine(std::string_view line, bool /*whole*/) {
  const auto at = line.find(kMarker);
  if (at == std::string_view::npos) return mishaps_.read(line, node());
  line.remove_prefix(at + kMarker.size());

  json::parser parser;
  json::error_code error;
  parser.write_some(line.data(), line.size(), error);
  if (!error) return readEvent(parser.release());

  // Python writes NaN into its JSON.
  const auto loss = mentions(line, "\"eval_accuracy\"")
                        ? numberAfter(line, "\"value\":")
                        : numberAfter(line, "\"reduced_train_loss\":");
  if (std::isfinite(loss.value_or(0))) {
    ++run_.unreadable;
  } else {
    mishaps_.notANumber(fmt::format("first after step {:.0f}", plotted_));
  }
}

void MlperfLog::readEvent(const JsonView& event) {
  const auto key = event["key"].view();
  const auto value = event["value"];
  const auto time = quantityOf(event["time_ms"]);
  if (key == "tracked_stats") {
    readStats(event);
  } else if (key == "submission_benchmark") {
    run_.benchmark = printable(value.view(), 80);
  } else if (key == "submission_platform") {
    // "18xNVIDIA GB200". Published GB300 logs say GB200 here too, so only the count is taken.
    const auto text = value.view();
    run_.nodes = countAfter(text.substr(0, text.find('x')), "").value_or(0);
  } else if (key == "global_batch_size") {
    run_.batch = wholeOf(value);
  } else if (key == "max_sequence_length") {
    run_.sequence = wholeOf(value);
  } else if (key == "init_start" && time) {
    initStart_ = std::min(*time, initStart_.value_or(*time));
  } else if (key == "run_start" && time) {
    if (start_ && std::abs(*time - *start_) > kMillisecondsPerMinute) severalRuns_ = true;
    start_ = std::min(*time, start_.value_or(*time));
  } else if (key == "run_stop" && time && !stop_) {
    stop_ = time;
    status_ = printable(event["metadata"]["status"].view(), 40);
    samples_ = quantityOf(event["metadata"]["samples_count"]).value_or(0);
  }
}

void MlperfLog::readStats(const JsonView& event) {
  const auto time = event["value"]["train_step_time"];
  if (!time.exists()) return;
  mishaps_.stepped();
  const double seconds = quantityOf(time).value_or(0);
  if (!run_.steps.add(seconds)) {
    ++run_.unreadable;
    return;
  }
  // Without a loss, it is the mean of a block of steps.
  const auto loss = quantityOf(event["value"]["reduced_train_loss"]);
  if (!loss) return;
  // What "step" counts differs between rounds.
  const auto samples = quantityOf(event["metadata"]["samples_count"]);
  const double step = samples && run_.batch > 0 ? *samples / run_.batch : plotted_ + 1;
  if (step <= plotted_) return;
  plotted_ = step;
  run_.stepSeries.add(step, seconds);
  run_.lossSeries.add(step, *loss);
}

std::string MlperfLog::failure() const {
  if (severalRuns_) return "the log holds more than one run";
  if (!stop_) return "the log is cut off: it has no run_stop";
  if (aborted()) return "the run ended with the status '" + status_ + "', short of its target";
  if (!start_ || *start_ >= *stop_) return "the log has no run_start before its run_stop";
  return {};
}

std::optional<double> MlperfLog::minutes() const {
  if (!failure().empty()) return std::nullopt;
  return (*stop_ - *start_) / kMillisecondsPerMinute;
}

Judgement MlperfLog::conclude() {
  run_.findings = mishaps_.findings(run_.steps.count() > 0, stop_.has_value());
  if (start_ && initStart_) {
    const double untimed = (*start_ - *initStart_) / kMillisecondsPerMinute;
    if (untimed > kMostUntimedMinutes) {
      run_.findings.push_back(
          {Grade::Pass, fmt::format("initialisation took {:.0f} minutes, and MLPerf's rules leave "
                                    "at most 30 out of a run's time",
                                    untimed)});
    }
  }
  if (minutes() && run_.batch > 0 && samples_ > 0) {
    run_.usefulSteps = samples_ / run_.batch;
    run_.wallSeconds = *minutes() * 60;
  }

  auto alone = run_;
  if (!minutes()) alone.findings.push_back({Grade::Unmeasured, failure()});
  auto judgement = judgeRun(Tool::Mlperf, alone, catalog_, expected_);
  if (minutes()) {
    judgement.metrics.push_back({.name = "runMinutes",
                                 .value = *minutes(),
                                 .unit = "min",
                                 .basis = "of this run alone; a score takes a folder of runs"});
  }
  return judgement;
}

}  // namespace rackform::training::logs
