#include "engine/domain/judge/tally.hpp"

#include <algorithm>

#include "engine/domain/judge/scan.hpp"

namespace rackform::judging {

void Tally::add(Finding finding) {
  judgement_.grade = std::max(judgement_.grade, finding.grade);
  auto& kept =
      finding.conclusive ? kept_.back() : kept_.at(static_cast<std::size_t>(finding.grade));
  if (kept == kMostFindings) {
    overflowed_ = overflowed_ || !seen_.contains({finding.node, finding.text});
  } else if (seen_.emplace(finding.node, finding.text).second) {
    ++kept;
    judgement_.add(std::move(finding));
  }
}

Metric* Tally::existingOrAdd(Metric& metric) {
  auto& metrics = judgement_.metrics;
  const auto found = std::ranges::find(metrics, metric.name, &Metric::name);
  if (found != metrics.end()) return &*found;
  if (metrics.size() < kMostEntries) metrics.push_back(std::move(metric));
  return nullptr;
}

void Tally::lowest(Metric metric) {
  Metric* const old = existingOrAdd(metric);
  if (old != nullptr && metric.value < old->value) *old = std::move(metric);
}

void Tally::highest(Metric metric) {
  Metric* const old = existingOrAdd(metric);
  if (old != nullptr && metric.value > old->value) *old = std::move(metric);
}

void Tally::count(const std::string& name, double amount) {
  Metric metric{.name = name, .value = amount};
  if (Metric* const old = existingOrAdd(metric)) old->value += amount;
}

void Tally::fact(const std::string& name, std::string_view value) {
  auto& facts = judgement_.facts;
  if (value.empty() || facts.size() >= kMostEntries || facts.contains(name)) return;
  facts[name] = excerpt(value);
}

void Tally::notTested(std::string part) {
  auto& parts = judgement_.notTested;
  if (parts.size() < kMostEntries && std::ranges::find(parts, part) == parts.end()) {
    parts.push_back(std::move(part));
  }
}

void Tally::series(Series series) {
  auto& all = judgement_.series;
  if (std::ranges::find(all, series.name, &Series::name) == all.end()) {
    all.push_back(std::move(series));
  }
}

Judgement Tally::take() {
  if (overflowed_) judgement_.add({.text = "there were more findings than are listed"});
  if (judgement_.metric(judgement_.headline) == nullptr) judgement_.headline.clear();
  return std::move(judgement_);
}

}  // namespace rackform::judging
