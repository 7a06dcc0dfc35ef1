#include "cli/views/judgement_view.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "cli/views/output.hpp"
#include "engine/base/text.hpp"

namespace rackform::cli {
namespace {

/// A count stays an integer: the serializer would write 4 as 4E0.
json::value judgedNumber(const std::optional<double>& number) {
  if (!number) return nullptr;
  if (std::abs(*number) < 1e15 && *number == std::trunc(*number)) {
    return static_cast<std::int64_t>(*number);
  }
  return *number;
}

std::string judgedAmount(double value, std::string_view unit) {
  const auto text =
      std::abs(value) >= 1e5 ? fmt::format("{:.0f}", value) : fmt::format("{:.5g}", value);
  return unit.empty() ? text : fmt::format("{} {}", text, unit);
}

std::string findingLines(const Finding& finding, std::string_view indent) {
  const auto label = finding.grade == Grade::Pass ? "note" : nameOf(finding.grade);
  auto text = fmt::format("{}{}: {}{}\n", indent, label,
                          finding.node.empty() ? "" : printable(finding.node) + ": ",
                          printable(finding.text));
  if (!finding.action.empty())
    text += fmt::format("{}  -> {}\n", indent, printable(finding.action));
  return text;
}

std::string figureLines(const Judgement& judgement, std::string_view indent) {
  constexpr std::size_t kMostPlainFigures = 12;
  std::size_t width = 0;
  std::vector<const Metric*> shown;
  for (const auto& metric : judgement.metrics) {
    const bool held = !metric.basis.empty() || metric.floor || metric.name == judgement.headline;
    if (!held && shown.size() >= kMostPlainFigures) continue;
    shown.push_back(&metric);
    width = std::max(width, metric.name.size());
  }
  std::string text;
  for (const Metric* metric : shown) {
    auto line =
        fmt::format("{:<{}}  {}", metric->name, width, judgedAmount(metric->value, metric->unit));
    if (metric->floor) line += ", floor " + judgedAmount(*metric->floor, "");
    if (metric->published) line += ", published " + judgedAmount(*metric->published, "");
    text += fmt::format("{}{}\n", indent, printable(line));
    if (metric->basis.empty()) continue;
    text += fmt::format("{}{:<{}}  ({})\n", indent, "", width, printable(metric->basis));
  }
  if (const auto rest = judgement.metrics.size() - shown.size(); rest > 0) {
    text += fmt::format("{}and {} with --json\n", indent, counted(rest, "more figure"));
  }
  return text;
}

}  // namespace

json::object judgementJson(const Judgement& judgement) {
  json::object metrics;
  json::array figures;
  for (const auto& metric : judgement.metrics) {
    metrics[printable(metric.name)] = judgedNumber(metric.value);
    figures.emplace_back(json::object{{"name", printable(metric.name)},
                                      {"value", judgedNumber(metric.value)},
                                      {"unit", textOrNull(metric.unit)},
                                      {"floor", judgedNumber(metric.floor)},
                                      {"published", judgedNumber(metric.published)},
                                      {"basis", textOrNull(printable(metric.basis))}});
  }
  json::array findings;
  for (const auto& finding : judgement.findings) {
    findings.emplace_back(json::object{{"verdict", nameOf(finding.grade)},
                                       {"text", printable(finding.text)},
                                       {"node", textOrNull(printable(finding.node))},
                                       {"action", textOrNull(printable(finding.action))},
                                       {"conclusive", finding.conclusive}});
  }
  json::object facts;
  for (const auto& [name, value] : judgement.facts) facts[printable(name)] = printable(value);
  json::array notTested;
  for (const auto& part : judgement.notTested) notTested.emplace_back(printable(part));
  return {{"tool", judgement.tool},
          {"verdict", nameOf(judgement.grade)},
          {"reason", textOrNull(printable(judgement.reason()))},
          {"metrics", std::move(metrics)},
          {"headline", textOrNull(judgement.headline)},
          {"figures", std::move(figures)},
          {"findings", std::move(findings)},
          {"facts", std::move(facts)},
          {"notTested", std::move(notTested)}};
}

std::string judgementText(const Judgement& judgement, std::string_view indent) {
  auto findings = judgement.findings;
  std::ranges::stable_sort(findings, std::greater{}, &Finding::grade);
  std::string text;
  for (const auto& finding : findings) text += findingLines(finding, indent);
  text += figureLines(judgement, indent);
  if (!judgement.notTested.empty()) {
    text += fmt::format("{}not tested: {}\n", indent,
                        printable(joined(judgement.notTested, "; "), 400));
  }
  return text;
}

}  // namespace rackform::cli
