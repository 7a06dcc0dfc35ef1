#include "engine/workflows/cabling/findings.hpp"

#include <map>
#include <set>

#include "engine/base/json.hpp"

namespace rackform::cabling {
namespace {

constexpr const char* kFindingsNote = "cabling";

/// No device has a slash in its name.
std::string notesOfFabric(const std::string& fabric) {
  return "fabric/" + fabric;
}

Problem::Kind problemKindNamed(std::string_view name) {
  for (int number = 0; number <= static_cast<int>(Problem::Kind::OffPattern); ++number) {
    const auto kind = static_cast<Problem::Kind>(number);
    if (nameOf(kind) == name) return kind;
  }
  return Problem::Kind::Miswired;
}

/// Each list of hosts is stored once, since all the uplinks of a switch share theirs.
std::string encodeFindings(const Findings& findings) {
  std::map<std::vector<std::string>, std::size_t> numbers;
  json::array groups;
  json::array problems;
  for (const auto& problem : findings.problems) {
    const auto [group, fresh] = numbers.try_emplace(problem.hosts, groups.size());
    if (fresh) groups.emplace_back(jsonArray(problem.hosts));
    json::array ports;
    for (const auto& [node, port] : problem.ports) {
      ports.emplace_back(json::object{{"node", node}, {"port", port}});
    }
    problems.emplace_back(json::object{{"kind", nameOf(problem.kind)},
                                       {"detail", problem.detail},
                                       {"ports", std::move(ports)},
                                       {"hosts", group->second}});
  }
  return json::serialize(json::object{{"at", findings.at.time_since_epoch().count()},
                                      {"simulated", findings.simulated},
                                      {"gaps", jsonArray(findings.gaps)},
                                      {"hostGroups", std::move(groups)},
                                      {"problems", std::move(problems)}});
}

std::optional<Findings> decodeFindings(const Values& notes) {
  const auto found = notes.find(kFindingsNote);
  if (found == notes.end()) return std::nullopt;
  boost::system::error_code error;
  const json::value parsed = json::parse(found->second, error);
  if (error) return std::nullopt;
  const JsonView stored(parsed);
  Findings findings{.at = Time(Time::duration(stored["at"].integer().value_or(0))),
                    .simulated = stored["simulated"].boolean().value_or(false),
                    .gaps = stored["gaps"].texts()};
  for (const JsonView item : stored["problems"].items()) {
    Problem problem{.kind = problemKindNamed(item["kind"].view()), .detail = item["detail"].text()};
    for (const JsonView port : item["ports"].items()) {
      problem.ports.push_back({port["node"].text(), port["port"].text()});
    }
    const auto group = static_cast<std::size_t>(item["hosts"].integer().value_or(-1));
    if (const auto* hosts = stored["hostGroups"].items().if_contains(group)) {
      problem.hosts = JsonView(*hosts).texts();
    }
    findings.problems.push_back(std::move(problem));
  }
  return findings;
}

}  // namespace

std::optional<Findings> lastFindings(const std::string& fabric, Notes& notes) {
  return decodeFindings(notes.notes(notesOfFabric(fabric)));
}

void keepFindings(const std::string& fabric, const Findings& findings, bool partial,
                  const std::function<bool(const Problem&)>& stays, Notes& notes) {
  std::set<std::string_view> found;
  for (const auto& problem : findings.problems) found.insert(problem.detail);
  notes.editNotes(notesOfFabric(fabric), [&](Values& values) {
    Findings all = findings;
    auto earlier = decodeFindings(values);
    if (earlier && earlier->simulated != findings.simulated) earlier.reset();
    if (partial && (!earlier || !earlier->gaps.empty())) {
      all.gaps.emplace_back(
          "The latest check was of some cables only; `rackform cabling check SITE` checks all.");
    }
    if (earlier) {
      for (auto& problem : earlier->problems) {
        if (found.contains(problem.detail) || !stays(problem)) continue;
        all.problems.push_back(std::move(problem));
      }
    }
    values[kFindingsNote] = encodeFindings(all);
  });
}

}  // namespace rackform::cabling
