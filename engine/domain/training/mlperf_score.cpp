#include "engine/domain/training/mlperf_score.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>
#include <tuple>

#include "engine/base/error.hpp"
#include "engine/base/files.hpp"
#include "engine/base/json.hpp"
#include "engine/base/text.hpp"
#include "engine/domain/training/log_text.hpp"
#include "engine/domain/training/mlperf_log.hpp"
#include "engine/domain/training/published.hpp"

namespace rackform::training {
namespace logs {
namespace {

constexpr std::size_t kFewestRuns = 3;
constexpr std::size_t kMostRuns = 1000;

/// In the order of their numbers.
std::vector<std::string> resultFilesIn(const std::filesystem::path& folder) {
  std::vector<std::string> names;
  std::error_code error;
  for (std::filesystem::directory_iterator at(folder, error), end; !error && at != end;
       at.increment(error)) {
    auto name = at->path().filename().string();
    if (name.starts_with("result_") && name.ends_with(".txt")) names.push_back(std::move(name));
  }
  if (error) throw Error("cannot read " + folder.string() + ": " + error.message());
  std::ranges::sort(names, [](const std::string& left, const std::string& right) {
    return left.size() != right.size() ? left.size() < right.size() : left < right;
  });
  return names;
}

class Submission {
 public:
  Submission(std::filesystem::path folder, const Catalog& catalog, const Expectation& expected)
      : folder_(std::move(folder)), catalog_(catalog), expected_(expected) {}

  Judgement judge() {
    const auto names = resultFilesIn(folder_);
    if (names.empty() || names.size() > kMostRuns) {
      Judgement judgement{.tool = std::string(nameOf(Tool::Mlperf))};
      judgement.add({Grade::Unmeasured,
                     names.empty() ? "the folder holds no result_*.txt; name other logs one by one"
                                   : "the folder holds over 1,000 runs"});
      return judgement;
    }
    for (const auto& name : names) readRun(name);
    readSystem();
    const auto score = this->score();
    auto judgement = judgeRun(Tool::Mlperf, all_, catalog_, expected_);
    if (score) judgement.metrics.insert(judgement.metrics.begin(), *score);
    judgement.metrics.insert(judgement.metrics.end(), metrics_.begin(), metrics_.end());
    return judgement;
  }

 private:
  void withhold(std::string why) {
    all_.findings.push_back({Grade::Unmeasured, "there is no score: " + std::move(why)});
    scorable_ = false;
  }

  void readRun(const std::string& file) {
    const auto name = printable(file, 80);
    const auto position = runs_++;
    MlperfLog log(catalog_, expected_);
    try {
      if (!std::filesystem::is_regular_file(folder_ / file)) throw Error(name + " is not a file");
      readInChunks(folder_ / file, [&](std::string_view bytes) { log.feed(bytes); });
    } catch (const std::runtime_error& error) {
      return withhold(printable(error.what()));
    }
    log.finish();
    merge(log.record(), name);
    if (const auto minutes = log.minutes()) {
      minutes_.push_back(*minutes);
      metrics_.push_back({.name = fmt::format("run{}Minutes", position),
                          .value = *minutes,
                          .unit = "min",
                          .basis = name});
    } else {
      // The rules allow for a run that misses its target. Of a cut-off one, nothing is known.
      all_.findings.push_back(
          {log.aborted() ? Grade::Pass : Grade::Unmeasured, name + ": " + log.failure()});
    }
  }

  /// The first run with steps gives the setting and the plots.
  void merge(const RunRecord& run, const std::string& name) {
    auto findings = std::move(all_.findings);
    for (auto finding : run.findings) {
      finding.text = name + ": " + finding.text;
      findings.push_back(std::move(finding));
    }
    const bool first = all_.steps.count() == 0;
    if (first) all_ = run;
    all_.findings = std::move(findings);
    if (first) return;
    if (run.steps.count() > 0 && std::tie(run.benchmark, run.batch, run.nodes) !=
                                     std::tie(all_.benchmark, all_.batch, all_.nodes)) {
      return withhold(name + " differs from the first run in its benchmark, batch or nodes");
    }
    all_.steps.add(run.steps);
    all_.unreadable += run.unreadable;
    all_.usefulSteps += run.usefulSteps;
    all_.wallSeconds += run.wallSeconds;
  }

  /// Empty if there is no such file, and null if it cannot be read.
  std::optional<json::value> document(const char* name) const {
    std::error_code ignored;
    if (!std::filesystem::exists(std::filesystem::symlink_status(folder_ / name, ignored)))
      return {};
    if (!std::filesystem::is_regular_file(folder_ / name, ignored)) return json::value();
    try {
      json::error_code error;
      return json::parse(readFile(folder_ / name, std::size_t{1} << 20U), error);
    } catch (const Error&) {
      return json::value();
    }
  }

  void readSystem() {
    const auto system = document("system.json");
    if (!system) return;
    const auto count = [&](std::string_view key) -> std::int64_t {
      const auto member = JsonView(*system)[key];
      const auto value = member.integer().value_or(countAfter(member.view(), "").value_or(0));
      return value > 0 && value <= 30'000 ? value : 0;
    };
    const auto nodes = count("number_of_nodes");
    all_.gpus = static_cast<int>(nodes * count("accelerators_per_node"));
    all_.gpuModel = JsonView(*system)["accelerator_model_name"].text();
    if (all_.gpus == 0) {
      all_.findings.push_back({Grade::Pass, "system.json does not say how many GPUs there were"});
    } else if (all_.nodes > 0 && all_.nodes != nodes) {
      all_.findings.push_back(
          {Grade::Configuration,
           fmt::format("system.json has {} nodes, and the logs have {}", nodes, all_.nodes)});
    }
  }

  double scalingFactor() {
    const auto scaling = document("scaling.json");
    if (!scaling) return 1;
    const auto* factor = JsonView(*scaling)["scaling_factor"].value();
    const double value = factor != nullptr && factor->is_number() ? factor->to_number<double>() : 0;
    if (value > 0 && value < 1000) return value;
    withhold("scaling.json has no scaling_factor that can be read");
    return 1;
  }

  std::optional<Metric> score() {
    const auto on = settingOf(all_, catalog_, expected_);
    const auto asked = on.workload != nullptr ? on.workload->mlperfRuns : 0;
    const auto needed = std::max(kFewestRuns, static_cast<std::size_t>(asked));
    const auto failed = runs_ - minutes_.size();
    const double factor = scalingFactor();
    if (runs_ < needed) {
      withhold(fmt::format("it takes {} runs, and the folder holds {}", needed, runs_));
    } else if (failed > 1) {
      withhold(fmt::format("{} runs did not reach the target, and only one may fail", failed));
    }
    if (!scorable_) return std::nullopt;

    std::ranges::sort(minutes_);
    if (failed == 0) minutes_.pop_back();
    const double sum = std::accumulate(minutes_.begin() + 1, minutes_.end(), 0.0);
    Metric metric{"minutes", factor * sum / static_cast<double>(minutes_.size() - 1), "min"};
    metric.basis = fmt::format("{} runs without the fastest and {}", runs_,
                               failed == 0 ? "the slowest" : "the one that failed");
    if (asked == 0) metric.basis += " (how many this benchmark takes is not in the catalog)";
    metrics_.push_back({"scalingFactor", factor});
    if (on.workload == nullptr || on.gpu == nullptr) return metric;
    if (const auto published =
            nearestPublished(*on.workload, on.gpu->name, on.gpus, &PublishedResult::minutes)) {
      metric.published = published->value;
      metric.basis += "; " + published->basis;
    }
    return metric;
  }

  std::filesystem::path folder_;
  const Catalog& catalog_;
  const Expectation& expected_;
  RunRecord all_;
  std::size_t runs_ = 0;
  std::vector<double> minutes_;
  std::vector<Metric> metrics_;
  bool scorable_ = true;
};

}  // namespace
}  // namespace logs

Judgement judgeMlperfFolder(const std::filesystem::path& folder, const Catalog& catalog,
                            const Expectation& expected) {
  return logs::Submission(folder, catalog, expected).judge();
}

}  // namespace rackform::training
