#include "cli/views/cabling_view.hpp"

#include <fmt/format.h>

#include "cli/views/output.hpp"
#include "engine/base/text.hpp"

namespace rackform::cli {
namespace {

std::vector<std::string> cablingRemarks(const cabling::CheckResult& result) {
  auto remarks = cabling::gapsOf(result);
  remarks.insert(remarks.end(), result.comparison.remarks.begin(), result.comparison.remarks.end());
  return remarks;
}

std::string cablingSection(std::string_view heading, const std::vector<std::string>& lines) {
  std::string text;
  for (const auto& line : lines) text += "  " + printable(line) + "\n";
  return text.empty() ? text : fmt::format("\n{}\n{}", heading, text);
}

std::string cablingSummary(const CablingOutcome& outcome) {
  const auto& found = outcome.result.comparison;
  const auto problems = counted(found.problems.size(), "problem");
  if (outcome.pattern) {
    return found.problems.empty() ? "Nothing breaks the pattern." : problems + ".";
  }
  std::string text =
      fmt::format("{} of {} as designed", found.sound, counted(std::size_t(found.cables), "cable"));
  if (found.unverified > 0) text += fmt::format(", {} of them unverified", found.unverified);
  if (found.unseen > 0) text += fmt::format("; {} unknown", found.unseen);
  return fmt::format("{}; {}.", text, found.problems.empty() ? "no problem found" : problems);
}

json::object cablingProblemJson(const cabling::Problem& problem, const std::string& fabric) {
  json::array ports;
  for (const auto& [node, port] : problem.ports) {
    ports.emplace_back(json::object{{"device", node}, {"port", textOrNull(port)}});
  }
  return {{"kind", nameOf(problem.kind)},
          {"detail", problem.detail},
          {"fabric", textOrNull(fabric)},
          {"ports", std::move(ports)},
          {"hosts", jsonArray(problem.hosts)}};
}

}  // namespace

std::string cablingText(const CablingOutcome& outcome) {
  const auto& result = outcome.result;
  std::string text = fmt::format("{}: {} switch{} and {} seen\n", printable(outcome.title),
                                 result.switches, result.switches == 1 ? "" : "es",
                                 counted(std::size_t(result.adapters), "host adapter"));
  if (outcome.pattern) text += cablingSection("The pattern", *outcome.pattern);
  std::vector<std::vector<std::string>> rows;
  rows.reserve(result.comparison.problems.size());
  for (const auto& problem : result.comparison.problems) {
    rows.push_back({std::string(nameOf(problem.kind)), problem.detail});
  }
  if (!rows.empty()) text += "\nTo do\n" + table(rows, "  ");
  std::vector<std::string> silent;
  silent.reserve(result.unreachable.size());
  for (const auto& [device, why] : result.unreachable) silent.push_back(device + ": " + why);
  text += cablingSection("Unreachable", silent);
  text += cablingSection("Notes", cablingRemarks(result));
  return fmt::format("{}\n{}\n", text, cablingSummary(outcome));
}

json::object cablingJson(const std::vector<CablingOutcome>& outcomes, bool simulated) {
  const auto sum = [&](const auto& count) {
    int total = 0;
    for (const auto& outcome : outcomes) total += count(outcome.result);
    return total;
  };
  json::array fabrics;
  json::array problems;
  json::array unreachable;
  json::array notes;
  for (const auto& [title, result, pattern] : outcomes) {
    if (!result.fabric.empty()) fabrics.emplace_back(result.fabric);
    for (const auto& problem : result.comparison.problems) {
      problems.emplace_back(cablingProblemJson(problem, result.fabric));
    }
    for (const auto& [device, why] : result.unreachable) {
      unreachable.emplace_back(json::object{{"device", device}, {"error", why}});
    }
    for (const auto& remark : cablingRemarks(result)) notes.emplace_back(remark);
  }
  json::object document{{"simulated", simulated}};
  document["fabrics"] = std::move(fabrics);
  document["switches"] = sum([](const auto& one) { return one.switches; });
  document["adapters"] = sum([](const auto& one) { return one.adapters; });
  if (outcomes.size() == 1 && outcomes.front().pattern) {
    document["pattern"] = jsonArray(*outcomes.front().pattern);
  } else {
    document["cables"] =
        json::object{{"expected", sum([](const auto& one) { return one.comparison.cables; })},
                     {"sound", sum([](const auto& one) { return one.comparison.sound; })},
                     {"unverified", sum([](const auto& one) { return one.comparison.unverified; })},
                     {"unknown", sum([](const auto& one) { return one.comparison.unseen; })}};
  }
  document["problems"] = std::move(problems);
  document["unreachable"] = std::move(unreachable);
  document["notes"] = std::move(notes);
  return document;
}

}  // namespace rackform::cli
