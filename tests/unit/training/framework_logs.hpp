#pragma once

// Synthetic logs, in the frameworks' formats, and what they are judged by.

#include <doctest/doctest.h>
#include <fmt/format.h>

#include <algorithm>
#include <string>

#include "engine/domain/training/judges.hpp"
#include "engine/kinds/load_site.hpp"

namespace rackform::testing::frameworks {

inline const Catalog& builtInCatalog() {
  static const Catalog catalog = loadBuiltIns().catalog;
  return catalog;
}

/// At this size and a batch of 36, the published step takes 171.1 ms.
inline Expectation oneRack() {
  return {.gpuModel = "gb200", .gpusPerNode = 4, .nodes = 18, .workload = "llama31-8b"};
}

inline Judgement judged(Tool tool, std::string_view log, const Expectation& expected = oneRack()) {
  const auto judge = training::makeFrameworkJudge(tool, builtInCatalog(), expected);
  judge->feed(log);
  return judge->finish();
}

inline double valueIn(const Judgement& judgement, std::string_view name) {
  const Metric* metric = judgement.metric(name);
  if (metric == nullptr) throw std::runtime_error("no metric " + std::string(name));
  return metric->value;
}

inline bool says(const Judgement& judgement, std::string_view text) {
  return std::ranges::any_of(judgement.findings, [&](const Finding& finding) {
    return finding.text.find(text) != std::string::npos;
  });
}

inline std::string megatronLine(int step, int last, std::string_view milliseconds = "171.1",
                                std::string_view loss = "7.5E+00") {
  return fmt::format(
      " iteration {:8}/{:8} | consumed samples: {:12} | elapsed time per iteration (ms): {} | "
      "global batch size:    36 | lm loss: {} | number of nan iterations:   0 |\n",
      step, last, 36 * step, milliseconds, loss);
}

inline std::string megatronLog(int steps, int last, std::string_view milliseconds = "171.1") {
  std::string log;
  for (int step = 1; step <= steps; ++step) log += megatronLine(step, last, milliseconds);
  return log;
}

inline std::string mlperfEvent(double seconds, std::string_view key, std::string_view value,
                               std::string_view metadata = "") {
  return fmt::format(
      R"( 0: :::MLLOG {{"time_ms": {:.0f}, "key": "{}", "value": {}, "metadata": {{{}}}}})"
      "\n",
      1.7e12 + 1000 * seconds, key, value, metadata);
}

/// 405B on 128 nodes: ten steps, and no run_stop if `status` is empty.
inline std::string mlperfRun(double minutes, std::string_view status = "success",
                             double stepSeconds = 19.31, int batch = 896) {
  auto log = mlperfEvent(0, "submission_benchmark", "\"llama31_405b\"") +
             mlperfEvent(0, "submission_platform", "\"128xNVIDIA GB200\"") +
             mlperfEvent(0, "global_batch_size", std::to_string(batch)) +
             mlperfEvent(100, "run_start", "null");
  for (int step = 1; step <= 10; ++step) {
    log += mlperfEvent(
        100 + step, "tracked_stats",
        fmt::format(R"({{"train_step_time": {}, "reduced_train_loss": 7.5}})", stepSeconds),
        fmt::format(R"("samples_count": {})", step * batch));
  }
  if (status.empty()) return log;
  return log +
         mlperfEvent(100 + 60 * minutes, "run_stop", "null",
                     fmt::format(R"("samples_count": {}, "status": "{}")", 10 * batch, status));
}

}  // namespace rackform::testing::frameworks
