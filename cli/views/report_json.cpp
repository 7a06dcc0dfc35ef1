#include <cmath>

#include "cli/views/judgement_view.hpp"
#include "cli/views/output.hpp"
#include "cli/views/report_summary.hpp"
#include "cli/views/report_view.hpp"
#include "engine/base/text.hpp"

namespace rackform::cli {
namespace report {
namespace {

/// Valid UTF-8, or null if it is empty.
json::value textJson(std::string_view text) {
  auto lines = split(text, '\n');
  for (auto& line : lines) line = printable(line, std::string::npos);
  return textOrNull(joined(lines, "\n"));
}

json::array textsJson(const std::vector<std::string>& texts) {
  json::array array;
  for (const auto& text : texts) array.push_back(textJson(text));
  return array;
}

json::value numberJson(std::optional<double> number) {
  return number && std::isfinite(*number) ? json::value(*number) : json::value();
}

json::array idsJson(const Trials& trials) {
  json::array ids;
  for (const Trial* trial : trials) ids.push_back(textJson(trial->id));
  return ids;
}

json::object fabricJson(const cabling::FabricStanding& standing) {
  const cabling::Findings findings = standing.findings.value_or(cabling::Findings());
  json::array problems;
  for (const auto& problem : findings.problems) {
    problems.emplace_back(json::object{{"kind", nameOf(problem.kind)},
                                       {"detail", textJson(problem.detail)},
                                       {"hosts", textsJson(problem.hosts)}});
  }
  return {{"name", standing.name},
          {"checkedAt", textOrNull(standing.findings ? formatTime(findings.at) : "")},
          {"problems", problems},
          {"unverified", textsJson(findings.gaps)}};
}

json::object seriesJson(const Judgement& judgement) {
  json::object all;
  for (const auto& series : judgement.series) {
    json::array xs;
    json::array ys;
    for (const auto& point : series.points) {
      xs.push_back(numberJson(point.x));
      ys.push_back(numberJson(point.y));
    }
    all[printable(series.name)] = json::object{{"x", std::move(xs)}, {"y", std::move(ys)}};
  }
  return all;
}

json::object trayJson(const TrayAcceptance& tray, const Summary& summary) {
  const auto& name = tray.device->name;
  json::object stages;
  for (const auto& result : tray.stages) stages[printable(result.stage)] = nameOf(result.grade);
  json::object basis;
  if (tray.evidence) {
    for (const auto& [key, value] : tray.evidence->basis) basis[printable(key)] = textJson(value);
  }
  const auto peaks = summary.peaks.contains(name) ? summary.peaks.at(name) : TrayPeaks();
  const auto peakJson = [](const Peak& peak) {
    return peak.trial == nullptr ? json::value() : numberJson(peak.value);
  };
  json::value quarantine;
  if (const auto& held = tray.quarantine) {
    quarantine = json::object{
        {"reason", textJson(held->reason)}, {"action", textJson(held->action)},
        {"by", textJson(held->by)},         {"since", formatTime(held->since)},
        {"simulated", held->simulated},     {"trials", idsJson(summary.quarantineRounds.at(name))}};
  }
  return {{"name", textJson(name)},
          {"slot", tray.device->slot},
          {"gpus", tray.device->gpus},
          {"standing", nameOf(tray.standing)},
          {"reason", textJson(tray.reason)},
          {"quarantine", std::move(quarantine)},
          {"stages", std::move(stages)},
          {"peakCelsius", peakJson(peaks.celsius)},
          {"peakWatts", peakJson(peaks.watts)},
          {"basis", std::move(basis)}};
}

json::object peersJson(const Peers& peers) {
  json::object object{{"shape", textJson(peers.shape)},
                      {"passed", idsJson(peers.counted)},
                      {"failed", idsJson(peers.failed)},
                      {"median", nullptr}};
  if (const Trial* median = peers.median()) {
    auto run = judgementJson(median->judgement);
    run["trial"] = textJson(median->id);
    run["series"] = seriesJson(median->judgement);
    object["median"] = std::move(run);
  }
  object["scalingEfficiencyPercent"] = numberJson(peers.scalingPercent);
  object["scaledFrom"] = textJson(peers.scaledFrom == nullptr ? "" : peers.scaledFrom->id);
  return object;
}

json::object stageJson(const StageSummary& stage) {
  json::object trays;
  for (const auto grade : {Grade::Pass, Grade::Hardware, Grade::Configuration, Grade::Unmeasured}) {
    trays[nameOf(grade)] = stage.count(grade);
  }
  trays["notRun"] = stage.notRun;
  json::array shapes;
  for (const auto& peers : stage.peers) shapes.emplace_back(peersJson(peers));
  return {{"name", textJson(stage.stage->name)},
          {"trays", std::move(trays)},
          {"shapes", std::move(shapes)}};
}

/// Thousands of passes would repeat the same sources and remarks, so a pass has only its metrics.
json::object trialJson(const Trial& trial) {
  auto judgement = judgementJson(trial.judgement);
  json::object object{{"id", textJson(trial.id)},
                      {"stage", textJson(trial.stage)},
                      {"round", trial.round},
                      {"nodes", textsJson(trial.nodes)},
                      {"startedAt", formatTime(trial.startedAt)},
                      {"endedAt", formatTime(trial.endedAt)},
                      {"simulated", trial.simulated},
                      {"passed", passed(trial)},
                      {"metrics", judgement["metrics"]}};
  if (passed(trial)) return object;
  object["judgement"] = std::move(judgement);
  object["peerFigure"] = numberJson(trial.peerFigure);
  object["log"] = textJson(trial.log);
  object["logTail"] = textJson(trial.logTail);
  return object;
}

template <typename Items, typename Convert>
json::array arrayJson(const Items& items, const Convert& convert) {
  json::array array;
  for (const auto& item : items) array.emplace_back(convert(item));
  return array;
}

json::object summaryJson(const Summary& summary, Time now) {
  const auto& acceptance = *summary.acceptance;
  const auto rackJson = [&](const RackAcceptance& rack) {
    const auto trays = [&](const TrayAcceptance& tray) { return trayJson(tray, summary); };
    return json::object{{"name", textJson(rack.name)},  {"model", textJson(rack.model)},
                        {"accepted", isAccepted(rack)}, {"good", rack.good},
                        {"minimum", rack.minimum},      {"trays", arrayJson(rack.trays, trays)}};
  };
  const auto outlierJson = [](const Outlier& outlier) {
    return json::object{{"trial", textJson(outlier.trial->id)},
                        {"figure", numberJson(headlineOf(*outlier.trial)->value)},
                        {"peerFigure", numberJson(outlier.peers)}};
  };
  return {{"kind", kKind},
          {"site", textJson(acceptance.site)},
          {"suite", textJson(acceptance.suite)},
          {"writtenAt", formatTime(now)},
          {"simulated", acceptance.simulated},
          {"verdict", summary.verdict()},
          {"totals", json::object{{"racks", summary.racks},
                                  {"racksAccepted", summary.racksAccepted},
                                  {"trays", summary.trays.size() - summary.count(Standing::Away)},
                                  {"traysAccepted", summary.count(Standing::Accepted)},
                                  {"traysQuarantined", summary.count(Standing::Quarantined)},
                                  {"gpus", summary.gpus},
                                  {"gpusAccepted", summary.gpusAccepted}}},
          {"racks", arrayJson(acceptance.racks, rackJson)},
          {"fabrics", arrayJson(acceptance.fabrics, fabricJson)},
          {"stages", arrayJson(summary.stages, stageJson)},
          {"outliers", arrayJson(summary.outliers, outlierJson)},
          {"notReproduced", idsJson(summary.notReproduced)},
          {"notTested", textsJson(acceptance.notTested)},
          {"trials", arrayJson(acceptance.trials, trialJson)}};
}

}  // namespace
}  // namespace report

json::object reportJson(const burn_in::Acceptance& acceptance, Time now) {
  return report::summaryJson(report::summarize(acceptance), now);
}

}  // namespace rackform::cli
