// What went wrong, and how it was shown.

#include <fmt/format.h>

#include <algorithm>
#include <ranges>

#include "cli/views/report_page.hpp"
#include "engine/base/text.hpp"

namespace rackform::cli::report {
namespace {

constexpr std::size_t kMostFaultRows = 100;
constexpr std::size_t kMostQuarantinesInFull = 60;

Html roundsTable(const Trials& rounds) {
  constexpr std::size_t kMostRounds = 24;
  if (rounds.empty()) return {};
  Html rows;
  for (const Trial* trial : rounds | std::views::take(kMostRounds)) {
    const Metric* figure = headlineOf(*trial);
    rows += html(
        "<tr><td class=name>{}<td class=n>{}<td class=who>{}<td>{}<td class=n>{}<td "
        "class=why>{}</tr>\n",
        trial->stage, trial->round + 1, namesOf(trial->nodes), outcomeOf(*trial),
        figure == nullptr ? "–" : amount(figure->value, figure->unit), reasonOf(*trial));
  }
  rows += rowsLeftOut(rounds.size(), kMostRounds);
  return tableOf({"Stage", ">Round", "Trays", "Outcome", ">Figure", "Finding"}, rows);
}

/// The log of the clearest trial that has one.
Html clearestLog(const Quarantine& quarantine, const Trials& rounds) {
  for (const auto& id : quarantine.trials) {
    for (const Trial* trial : rounds) {
      if (trial->id == id && !trial->logTail.empty()) return logTailOf(*trial);
    }
  }
  return {};
}

Html quarantineCard(const TrayAcceptance& tray, const Trials& rounds) {
  const auto& quarantine = *tray.quarantine;
  std::vector<std::string> place;
  if (tray.device->slot > 0) place.push_back(fmt::format("slot {}", tray.device->slot));
  const auto serial = quarantine.serial.empty() ? basisOf(tray, "serial") : quarantine.serial;
  if (!serial.empty()) place.push_back("serial number " + printable(serial, 80));
  return html(
      "<article class=quarantine><h3>{}<small>{}</small></h3><dl><dt>Reason</dt><dd class=reason>{}"
      "</dd><dt>Action</dt><dd>{}</dd><dt>Since</dt><dd>{}, by {}{}</dd></dl>{}{}</article>\n",
      tray.device->name, joined(place, ", "),
      quarantine.reason.empty() ? "None was given." : printable(quarantine.reason),
      quarantine.action.empty() ? "None was named." : printable(quarantine.action),
      moment(quarantine.since), printable(quarantine.by, 200),
      quarantine.simulated ? ", in a simulation" : "", roundsTable(rounds),
      clearestLog(quarantine, rounds));
}

}  // namespace

std::string reasonOf(const Trial& trial) {
  if (trial.judgement.grade != Grade::Pass) return printable(trial.judgement.reason(), 400);
  if (!trial.peerFigure) return {};
  const Metric* figure = headlineOf(trial);
  return "behind its peers, who reach " + amount(trial.peerFigure, figure ? figure->unit : "");
}

Html outcomeOf(const Trial& trial) {
  if (passed(trial)) return html("<span class=good>✓ Passed</span>");
  if (trial.judgement.grade == Grade::Unmeasured)
    return html("<span class=warn>? Unmeasured</span>");
  if (trial.judgement.grade == Grade::Configuration) {
    return html("<span class=warn>! Configuration</span>");
  }
  return html("<span class=bad>✕ Failed</span>");
}

Html logTailOf(const Trial& trial) {
  constexpr std::size_t kMostLines = 10;
  auto lines = split(trimmed(trial.logTail), '\n');
  if (lines.empty()) return {};
  if (lines.size() > kMostLines) lines.erase(lines.begin(), lines.end() - kMostLines);
  for (auto& line : lines) {
    if (line.size() > 400) line = printable(line, 400);
  }
  return html("<p class=note>The end of the log of {}, round {}{}</p><pre>{}</pre>", trial.stage,
              trial.round + 1,
              trial.log.empty() ? Html() : html(": <code>{}</code>", printable(trial.log, 300)),
              joined(lines, "\n"));
}

Html quarantinesPart(const Summary& summary) {
  Html cards;
  Html rows;
  std::size_t count = 0;
  for (const auto* tray : summary.trays) {
    if (!tray->quarantine) continue;
    const auto& name = tray->device->name;
    if (count++ < kMostQuarantinesInFull) {
      cards += quarantineCard(*tray, summary.quarantineRounds.at(name));
    } else {
      rows +=
          html("<tr><td class=name>{}<td class=why>{}<td class=why>{}</tr>\n", name,
               printable(tray->quarantine->reason, 300), printable(tray->quarantine->action, 200));
    }
  }
  if (count == 0) return {};
  Html part = html(
      "<p class=lead>These trays are left out of the acceptance. Round 1 is a stage's first test; "
      "later rounds narrow a failure down and confirm it.</p>{}",
      cards);
  if (!rows.empty()) {
    part += html("<p class=lead>The rounds and logs of the others are in the JSON report.</p>{}",
                 tableOf({"Tray", "Reason", "Action"}, rows));
  }
  return part;
}

Html withheldPart(const Summary& summary) {
  std::map<std::string, std::vector<std::string>> byReason;
  for (const auto* tray : summary.trays) {
    if (tray->standing == Standing::NotAccepted)
      byReason[tray->reason].push_back(tray->device->name);
  }
  if (byReason.empty()) return {};
  Html rows;
  for (const auto& [reason, names] : byReason | std::views::take(kMostFaultRows)) {
    rows +=
        html("<tr><td class=who>{}<td class=why>{}</tr>\n", namesOf(names), printable(reason, 600));
  }
  rows += rowsLeftOut(byReason.size(), kMostFaultRows);
  return html("<p class=lead>These trays are not quarantined, and yet not accepted.</p>{}",
              tableOf({"Trays", "Reason"}, rows));
}

Html notReproducedPart(const Summary& summary) {
  if (summary.acceptance->trials.empty()) return {};
  if (summary.notReproduced.empty()) return html("<p class=lead>There were none.</p>");
  Html rows;
  for (const Trial* trial : summary.notReproduced | std::views::take(kMostFaultRows)) {
    rows +=
        html("<tr><td class=name>{}<td class=who>{}<td class=name>{}<td>{}<td class=why>{}</tr>\n",
             trial->stage, namesOf(trial->nodes), moment(trial->endedAt), outcomeOf(*trial),
             reasonOf(*trial));
  }
  rows += rowsLeftOut(summary.notReproduced.size(), kMostFaultRows);
  return html(
      "<p class=lead>These tests did not pass, and each of their trays went on to pass the same "
      "stage. An intermittent fault looks like this.</p>{}",
      tableOf({"Stage", "Trays", "When", "Outcome", "Finding"}, rows));
}

Html outliersPart(const Summary& summary) {
  const auto compared = [](const StageSummary& stage) {
    return std::ranges::any_of(stage.peers,
                               [](const Peers& one) { return one.counted.size() > 1; });
  };
  if (summary.outliers.empty()) {
    if (std::ranges::none_of(summary.stages, compared)) return {};
    return html("<p class=lead>No run stands out below its peers.</p>");
  }
  Html rows;
  for (const auto& outlier : summary.outliers | std::views::take(kMostFaultRows)) {
    const Metric& figure = *headlineOf(*outlier.trial);
    rows += html(
        "<tr><td>{}<td class=name>{}<td class=n>{}<td class=n>{}<td class=n><b>{}</b><td>{}</tr>\n",
        namesOf(outlier.trial->nodes), outlier.trial->stage, amount(figure.value, figure.unit),
        amount(outlier.peers), amount(outlier.percentBehind(), "%"), outcomeOf(*outlier.trial));
  }
  rows += rowsLeftOut(summary.outliers.size(), kMostFaultRows);
  return html(
      "<p class=lead>Runs that stand out below their peers: the same stage on groups of the same "
      "shape. Those that passed are within tolerance, and worth watching.</p>{}",
      tableOf({"Trays", "Stage", ">Figure", ">Peers", ">Behind by", "Outcome"}, rows));
}

}  // namespace rackform::cli::report
