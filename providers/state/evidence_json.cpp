#include "providers/state/evidence_json.hpp"

#include "engine/contract/enum_names.hpp"
#include "engine/contract/step_json.hpp"

namespace rackform::state {
namespace {

json::value numberOrNull(std::optional<double> number) {
  return number ? json::value(*number) : nullptr;
}

std::optional<double> numberIn(JsonView view) {
  if (!view.exists() || !view.value()->is_number()) return std::nullopt;
  return view.value()->to_number<double>();
}

std::int64_t millisecondsOf(Time time) {
  return time.time_since_epoch().count();
}

Time timeIn(JsonView view) {
  return Time(Duration(view.integer().value_or(0)));
}

bool flagIn(JsonView view) {
  return view.boolean().value_or(false);
}

json::object judgementToJson(const Judgement& judgement) {
  json::array findings;
  for (const auto& finding : judgement.findings) {
    findings.emplace_back(json::object{{"grade", nameOf(finding.grade)},
                                       {"text", finding.text},
                                       {"node", finding.node},
                                       {"action", finding.action},
                                       {"conclusive", finding.conclusive}});
  }
  json::array metrics;
  for (const auto& metric : judgement.metrics) {
    metrics.emplace_back(json::object{{"name", metric.name},
                                      {"value", metric.value},
                                      {"unit", metric.unit},
                                      {"floor", numberOrNull(metric.floor)},
                                      {"published", numberOrNull(metric.published)},
                                      {"basis", metric.basis}});
  }
  json::array series;
  for (const auto& [name, points] : judgement.series) {
    json::array pairs;
    for (const auto& [x, y] : points) pairs.emplace_back(json::array{x, y});
    series.emplace_back(json::object{{"name", name}, {"points", std::move(pairs)}});
  }
  json::object object{{"tool", judgement.tool},
                      {"grade", nameOf(judgement.grade)},
                      {"headline", judgement.headline}};
  object["findings"] = std::move(findings);
  object["metrics"] = std::move(metrics);
  object["series"] = std::move(series);
  object["facts"] = valuesToJson(judgement.facts);
  object["notTested"] = jsonArray(judgement.notTested);
  return object;
}

Judgement judgementFromJson(JsonView object) {
  Judgement judgement{.tool = object["tool"].text(),
                      .grade = gradeNamed(object["grade"].view()),
                      .headline = object["headline"].text(),
                      .facts = valuesFromJson(object["facts"]),
                      .notTested = object["notTested"].texts()};
  for (const JsonView item : object["findings"].items()) {
    judgement.findings.push_back({gradeNamed(item["grade"].view()), item["text"].text(),
                                  item["node"].text(), item["action"].text(),
                                  flagIn(item["conclusive"])});
  }
  for (const JsonView item : object["metrics"].items()) {
    judgement.metrics.push_back({item["name"].text(), numberIn(item["value"]).value_or(0),
                                 item["unit"].text(), numberIn(item["floor"]),
                                 numberIn(item["published"]), item["basis"].text()});
  }
  for (const JsonView item : object["series"].items()) {
    Series& series = judgement.series.emplace_back(Series{item["name"].text()});
    for (const JsonView point : item["points"].items()) {
      if (point.items().size() != 2) continue;
      series.points.push_back(
          {numberIn(point.items()[0]).value_or(0), numberIn(point.items()[1]).value_or(0)});
    }
  }
  return judgement;
}

}  // namespace

json::object trialToJson(const Trial& trial) {
  json::object peaks;
  for (const auto& [node, peak] : trial.peaks) {
    peaks[node] = json::object{{"celsius", numberOrNull(peak.celsius)},
                               {"hottest", peak.hottest},
                               {"watts", numberOrNull(peak.watts)}};
  }
  json::object object{{"id", trial.id},
                      {"stage", trial.stage},
                      {"stageDigest", trial.stageDigest},
                      {"scope", enumName(trial.scope)},
                      {"round", trial.round},
                      {"shape", trial.shape},
                      {"startedAtMs", millisecondsOf(trial.startedAt)},
                      {"endedAtMs", millisecondsOf(trial.endedAt)},
                      {"simulated", trial.simulated},
                      {"open", trial.open},
                      {"peerFigure", numberOrNull(trial.peerFigure)},
                      {"log", trial.log},
                      {"logTail", trial.logTail}};
  object["nodes"] = jsonArray(trial.nodes);
  object["judgement"] = judgementToJson(trial.judgement);
  object["peaks"] = std::move(peaks);
  return object;
}

Trial trialFromJson(JsonView object) {
  Trial trial{.id = object["id"].text(),
              .stage = object["stage"].text(),
              .stageDigest = object["stageDigest"].text(),
              .scope = enumNamed<Scope>(object["scope"].view()),
              .round = static_cast<int>(object["round"].integer().value_or(0)),
              .nodes = object["nodes"].texts(),
              .shape = object["shape"].text(),
              .startedAt = timeIn(object["startedAtMs"]),
              .endedAt = timeIn(object["endedAtMs"]),
              .simulated = flagIn(object["simulated"]),
              .open = flagIn(object["open"]),
              .judgement = judgementFromJson(object["judgement"]),
              .peerFigure = numberIn(object["peerFigure"]),
              .log = object["log"].text(),
              .logTail = object["logTail"].text()};
  for (const auto& member : object["peaks"].members()) {
    const JsonView peak = member.value();
    trial.peaks[member.key()] = {numberIn(peak["celsius"]), peak["hottest"].text(),
                                 numberIn(peak["watts"])};
  }
  return trial;
}

json::object evidenceToJson(const Evidence& evidence) {
  json::object stages;
  for (const auto& [digest, result] : evidence.stages) {
    json::object entry{{"stage", result.stage},
                       {"grade", nameOf(result.grade)},
                       {"reason", result.reason},
                       {"atMs", millisecondsOf(result.at)}};
    entry["trials"] = jsonArray(result.trials);
    stages[digest] = std::move(entry);
  }
  json::object object{{"suite", evidence.suite},
                      {"simulated", evidence.simulated},
                      {"underWay", evidence.underWay},
                      {"expired", evidence.expired}};
  object["basis"] = valuesToJson(evidence.basis);
  object["stages"] = std::move(stages);
  return object;
}

Evidence evidenceFromJson(JsonView object) {
  Evidence evidence{.basis = valuesFromJson(object["basis"]),
                    .suite = object["suite"].text(),
                    .simulated = flagIn(object["simulated"]),
                    .underWay = flagIn(object["underWay"]),
                    .expired = object["expired"].text()};
  for (const auto& member : object["stages"].members()) {
    const JsonView entry = member.value();
    evidence.stages[member.key()] = {entry["stage"].text(), gradeNamed(entry["grade"].view()),
                                     entry["reason"].text(), timeIn(entry["atMs"]),
                                     entry["trials"].texts()};
  }
  return evidence;
}

json::object quarantineToJson(const Quarantine& quarantine) {
  json::object object{{"reason", quarantine.reason}, {"action", quarantine.action},
                      {"by", quarantine.by},         {"sinceMs", millisecondsOf(quarantine.since)},
                      {"serial", quarantine.serial}, {"simulated", quarantine.simulated}};
  object["trials"] = jsonArray(quarantine.trials);
  return object;
}

Quarantine quarantineFromJson(JsonView object) {
  return {object["reason"].text(),   object["action"].text(), object["by"].text(),
          timeIn(object["sinceMs"]), object["serial"].text(), flagIn(object["simulated"]),
          object["trials"].texts()};
}

}  // namespace rackform::state
