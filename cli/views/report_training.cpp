// The figures of the training runs, beside the published ones.

#include <algorithm>
#include <ranges>

#include "cli/views/report_page.hpp"
#include "engine/base/text.hpp"
#include "engine/domain/training/judges.hpp"

namespace rackform::cli::report {
namespace {

Html figureCell(const Judgement& run, const char* name, std::string_view unit) {
  const Metric* metric = run.metric(name);
  if (metric == nullptr) return html("<td class=n>–");
  return html("<td class=n>{}{}", amount(metric->value, unit),
              metric->published
                  ? html("<small>published {}</small>", amount(metric->published, unit))
                  : Html());
}

/// Numbered notes under the table, each said once.
class Footnotes {
 public:
  Html mark(const std::string& text) {
    auto found = std::ranges::find(notes_, text);
    if (found == notes_.end()) found = notes_.insert(found, text);
    return html("<sup>{}</sup>", found - notes_.begin() + 1);
  }

  Html list() const {
    Html all;
    for (std::size_t at = 0; at < notes_.size(); ++at) {
      all += html("<p class=note><sup>{}</sup> {}</p>", at + 1, printable(notes_[at], 700));
    }
    return all;
  }

 private:
  std::vector<std::string> notes_;
};

Html publishedCell(const Judgement& run, Footnotes& notes) {
  const Metric& speed = *run.metric(training::kTokensPerSecondPerGpu);
  if (speed.published > 0) {
    return html("<td class=n>{}{}", amount(100 * speed.value / *speed.published, "%"),
                notes.mark("Published: " + speed.basis + "."));
  }
  return html("<td class=n>none{}",
              notes.mark(run.tool == nameOf(Tool::TrainingJob)
                             ? "This is rackform's own training job, for which no result is "
                               "published. It is held to a floor and to its peers, and its figures "
                               "cannot be compared with MLPerf's."
                             : "No published result is known for this model on this GPU."));
}

Html trainingRow(const SuiteStage& stage, const Peers& peers, Footnotes& notes) {
  const auto& run = peers.median()->judgement;
  auto mfu = html("<td class=n>–");
  if (const Metric* metric = run.metric(training::kMfuPercent)) {
    mfu = html(
        "<td class=n>{}{}{}", amount(metric->value, "%"), notes.mark("MFU: " + metric->basis + "."),
        metric->published ? html("<small>published {}</small>", amount(metric->published, "%"))
                          : Html());
  }
  auto scaling = html("<td class=n>–");
  if (peers.scalingPercent) {
    scaling = html("<td class=n>{}<small>from {} GPUs</small>", amount(peers.scalingPercent, "%"),
                   amount(peers.scaledFrom->judgement.metric(training::kGpus)->value));
  }
  const auto workload = run.facts.find(training::kWorkloadFact);
  return html("<tr><td><b>{}</b><small>{}{}</small>{}{}{}{}{}{}{}{}</tr>\n", stage.name,
              workload == run.facts.end() ? "" : printable(workload->second, 80) + ", ",
              peers.shape, figureCell(run, training::kGpus, ""),
              figureCell(run, training::kStepSeconds, "s"),
              figureCell(run, training::kTokensPerSecondPerGpu, ""),
              figureCell(run, training::kTflopsPerGpu, ""), mfu,
              figureCell(run, training::kGoodputPercent, "%"), scaling, publishedCell(run, notes));
}

}  // namespace

Html trainingPart(const Summary& summary) {
  constexpr std::size_t kMostShapesOfAStage = 6;
  Html rows;
  Footnotes notes;
  for (const auto& stage : summary.stages) {
    for (const auto& peers : stage.peers | std::views::take(kMostShapesOfAStage)) {
      const Trial* median = peers.median();
      if (median != nullptr && median->judgement.metric(training::kTokensPerSecondPerGpu)) {
        rows += trainingRow(*stage.stage, peers, notes);
      }
    }
  }
  if (rows.empty()) return {};
  return html(
      "<p class=lead>Each row is the median of the runs that passed. The steady step is the median "
      "step. MFU is the share of the GPU's peak that the model's own arithmetic used; with k = 3 "
      "it "
      "counts only the causal half of attention, and with k = 6 all of it. Goodput is the share of "
      "wall-clock time that went into useful steps. Scaling is tokens/s/GPU against the smallest "
      "run "
      "of the same model, where there is one.</p>{}{}",
      tableOf({"Run", ">GPUs", ">Steady step", ">Tokens/s/GPU", ">TFLOP/s/GPU", ">MFU", ">Goodput",
               ">Scaling", ">Against published"},
              rows),
      notes.list());
}

}  // namespace rackform::cli::report
