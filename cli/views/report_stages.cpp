// The stages at a glance, and the measurements of each.

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <ranges>
#include <set>

#include "cli/views/report_page.hpp"
#include "cli/views/report_plot.hpp"
#include "engine/base/text.hpp"
#include "engine/domain/training/judges.hpp"

namespace rackform::cli::report {
namespace {

constexpr std::size_t kMostShapes = 12;

std::string whatItChecks(const SuiteStage& stage) {
  switch (stage.check) {
    case Check::NvidiaSmi:
      return "GPU health";
    case Check::Nvlink:
      return "NVLink links";
    case Check::Ibstat:
      return "Network ports";
    case Check::Xid:
      return "GPU errors in the kernel's log";
    case Check::Dcgm:
      return fmt::format("DCGM diagnostics, level {}", stage.level);
    case Check::Nvbandwidth:
      return "Memory copies";
    case Check::Fio:
      return "Storage";
    case Check::Nccl:
      return "NCCL " + stage.collective;
    case Check::IbWriteBw:
      return "RDMA writes";
    case Check::Training:
      return stage.model == "moe" ? "Mixture-of-experts training" : "Dense training";
    case Check::Command:
      break;
  }
  return "The site's own command";
}

std::string descriptionOf(const SuiteStage& stage) {
  constexpr std::array kScopes{"on each tray", "on each rack", "over the network", "site-wide"};
  return whatItChecks(stage) + ", " + kScopes.at(static_cast<std::size_t>(stage.scope));
}

bool hasMeasurements(const StageSummary& stage) {
  return !stage.peers.empty() || !stage.failures.empty();
}

Html tallyOf(const StageSummary& stage) {
  Html tally;
  const auto add = [&](std::size_t count, const char* tone, const char* sign, const char* words) {
    if (count == 0) return;
    tally += html("<span class=\"{}\">{} {} {}</span> ", tone, sign,
                  amount(static_cast<double>(count)), words);
  };
  add(stage.count(Grade::Pass), "good", "✓", "passed");
  add(stage.count(Grade::Hardware), "bad", "✕", "failed");
  add(stage.count(Grade::Configuration), "warn", "!", "configuration");
  add(stage.count(Grade::Unmeasured), "warn", "?", "unmeasured");
  add(stage.notRun, "soft name", "–", "not run");
  return tally;
}

Html overviewRow(const StageSummary& stage, std::size_t position) {
  const Trial* median = stage.peers.empty() ? nullptr : stage.peers.front().median();
  const Metric* figure = median == nullptr ? nullptr : headlineOf(*median);
  const auto& name = stage.stage->name;
  return html("<tr><td><b>{}</b><small>{}</small><td class=tally>{}{}</tr>\n",
              hasMeasurements(stage) ? html("<a href=\"#stage-{}\">{}</a>", position, name) : name,
              descriptionOf(*stage.stage), tallyOf(stage),
              figure == nullptr
                  ? html("<td><td><td>")
                  : html("<td class=n><b>{}</b><small>{}</small><td class=n>{}<td class=n>{}",
                         amount(figure->value, figure->unit), median->shape, amount(figure->floor),
                         figure->published ? amount(figure->published) : "none"));
}

const Trial& exampleOf(const Peers& peers) {
  return peers.counted.empty() ? *peers.failed.front() : *peers.median();
}

Html figuresTable(const StageSummary& stage) {
  if (stage.peers.empty()) return {};
  Html rows;
  std::set<std::string> sources;
  for (const auto& peers : stage.peers | std::views::take(kMostShapes)) {
    const Metric& figure = *headlineOf(exampleOf(peers));
    const auto of = [&](std::size_t at) {
      return peers.counted.empty() ? "–" : amount(headlineOf(*peers.counted[at])->value);
    };
    rows += html(
        "<tr><td>{}<td class=n>{}<td class=n>{}<td class=n>{}<td class=n><b>{}</b>"
        "<td class=n>{}<td class=n>{}<td class=n>{}<td>{}</tr>\n",
        peers.shape, peers.counted.size(), peers.failed.size(), of(0),
        of((peers.counted.size() - 1) / 2), of(peers.counted.size() - 1), amount(figure.floor),
        figure.published ? amount(figure.published) : "none", figure.unit);
    if (!figure.basis.empty()) sources.insert(printable(figure.basis, 600));
  }
  rows += rowsLeftOut(stage.peers.size(), kMostShapes);
  auto table = tableOf({"Group", ">Passed", ">Did not pass", ">Lowest", ">Median", ">Highest",
                        ">Floor", ">Published", "Unit"},
                       rows);
  for (const auto& source : sources) table += html("<p class=note>Basis: {}</p>", source);
  return table;
}

Html failuresTable(const StageSummary& stage, const Summary& summary) {
  constexpr std::size_t kMostFailures = 12;
  if (stage.failures.empty()) return {};
  Html rows;
  for (const Trial* trial : stage.failures | std::views::take(kMostFailures)) {
    rows += html("<tr><td class=who>{}<td>{}<td class=why>{}</tr>\n", namesOf(trial->nodes),
                 outcomeOf(*trial), reasonOf(*trial));
  }
  rows += rowsLeftOut(stage.failures.size(), kMostFailures);
  auto table = tableOf({"Did not pass its first test", "Outcome", "Finding"}, rows);
  // A quarantine shows its own log.
  const auto unexplained = std::ranges::find_if(stage.failures, [&](const Trial* trial) {
    return std::ranges::none_of(trial->nodes, [&](const std::string& node) {
      return summary.quarantineRounds.contains(node);
    });
  });
  if (unexplained != stage.failures.end()) table += logTailOf(**unexplained);
  return table;
}

void addLevels(Plot& plot, const Metric& figure) {
  if (figure.floor) plot.levels.push_back({"Floor", *figure.floor, true});
  if (figure.published) plot.levels.push_back({"Published", *figure.published});
}

/// Thresholds are on a speed, so they become the step times that would give that speed.
void addStepLevels(Plot& plot, const Trial& trial) {
  const Metric* step = trial.judgement.metric(training::kStepSeconds);
  const Metric* speed = headlineOf(trial);
  if (step == nullptr) return;
  const auto at = [&](double other) { return step->value * speed->value / other; };
  if (speed->floor > 0) plot.levels.push_back({"At the floor", at(*speed->floor), true});
  if (speed->published > 0)
    plot.levels.push_back({"At the published speed", at(*speed->published)});
  plot.ceiling = 2 * step->value;
  if (speed->published > 0) plot.ceiling = std::max(*plot.ceiling, at(*speed->published));
}

Plot seriesPlot(const Peers& peers, std::string_view name) {
  Plot plot;
  const auto add = [&](const Trial& trial, Plot::Look look, const std::string& label) {
    const auto& all = trial.judgement.series;
    const auto found = std::ranges::find(all, name, &Series::name);
    if (found == all.end()) return;
    plot.traces.push_back(
        {look, label + ": " + printable(namesOf(trial.nodes), 40), found->points});
  };
  if (peers.counted.size() > 2) add(*peers.counted.front(), Plot::Look::Slowest, "Slowest passed");
  if (!peers.counted.empty()) {
    add(*peers.median(), Plot::Look::Typical, peers.counted.size() > 1 ? "Median" : "Passed");
  }
  if (!peers.failed.empty()) add(*peers.failed.front(), Plot::Look::Failed, "Failed");

  if (name == Series::kBandwidth) {
    plot.title = "Bus bandwidth, GB/s";
    plot.axis = Plot::Axis::Bytes;
    plot.across = "Message size (judged at the largest)";
    addLevels(plot, *headlineOf(exampleOf(peers)));
  } else {
    plot.title = name == Series::kLoss ? "Loss" : "Step time, seconds";
    plot.across = "Step";
    if (name == Series::kStepTime) addStepLevels(plot, exampleOf(peers));
  }
  return plot;
}

Plot peersPlot(const Peers& peers) {
  const Metric& figure = *headlineOf(exampleOf(peers));
  Plot plot{.title = figure.unit.empty() ? "Each run's " + figure.name : "Each run, " + figure.unit,
            .axis = Plot::Axis::Ranks,
            .across = "Runs, the slowest first",
            .traces = {{Plot::Look::Typical, "Passed"}, {Plot::Look::Failed, "Failed"}}};
  Trials all = peers.counted;
  all.insert(all.end(), peers.failed.begin(), peers.failed.end());
  std::ranges::stable_sort(all, {}, [](const Trial* trial) { return headlineOf(*trial)->value; });
  double rank = 0;
  for (const Trial* trial : all) {
    plot.traces[passed(*trial) ? 0 : 1].points.push_back({++rank, headlineOf(*trial)->value});
  }
  addLevels(plot, figure);
  // A distant floor would flatten the spread that this plot is for.
  if (figure.floor && *figure.floor < 0.6 * headlineOf(*all.front())->value) {
    plot.levels.erase(plot.levels.begin());
    plot.remark = "The floor, " + amount(figure.floor) + ", is below this scale";
  }
  return plot;
}

Html plotsOf(const StageSummary& stage, bool simulated) {
  constexpr std::size_t kMostPlottedShapes = 2;
  Html figures;
  for (const auto& peers : stage.peers | std::views::take(kMostPlottedShapes)) {
    std::vector plots{seriesPlot(peers, Series::kBandwidth), seriesPlot(peers, Series::kStepTime)};
    std::erase_if(plots, [](const Plot& plot) { return plot.traces.empty(); });
    const auto runs = peers.counted.size() + peers.failed.size();
    if (runs > (stage.peers.size() == 1 ? 1U : 2U)) {
      plots.push_back(peersPlot(peers));
    } else if (stage.peers.size() == 1) {
      plots.push_back(seriesPlot(peers, Series::kLoss));
    }
    for (auto& plot : plots) {
      if (stage.peers.size() > 1) plot.title += ": " + peers.shape;
      plot.simulated = simulated;
      figures += draw(plot);
    }
  }
  return figures.empty() ? figures : html("<div class=plots>{}</div>", figures);
}

}  // namespace

Html stagesPart(const Summary& summary) {
  if (summary.stages.empty()) return {};
  Html rows;
  for (std::size_t at = 0; at < summary.stages.size(); ++at) {
    rows += overviewRow(summary.stages[at], at);
  }
  return html(
      "<p class=lead>A tray is accepted once it has passed every stage; one that is quarantined "
      "runs no later ones. A stage's figure is the median of the groups that passed, at their "
      "first "
      "test or after a bad tray was taken out.</p>{}",
      tableOf({"Stage", "Trays", ">Median", ">Floor", ">Published"}, rows));
}

Html measurementsPart(const Summary& summary) {
  Html cards;
  for (std::size_t at = 0; at < summary.stages.size(); ++at) {
    const auto& stage = summary.stages[at];
    if (!hasMeasurements(stage)) continue;
    cards += html("<article id=stage-{}><h3>{}<small>{}</small></h3>{}{}{}</article>\n", at,
                  stage.stage->name, descriptionOf(*stage.stage), figuresTable(stage),
                  plotsOf(stage, summary.acceptance->simulated), failuresTable(stage, summary));
  }
  return cards;
}

}  // namespace rackform::cli::report
