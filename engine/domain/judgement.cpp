#include "engine/domain/judgement.hpp"

#include <algorithm>
#include <array>

#include "engine/base/error.hpp"

namespace rackform {
namespace {

constexpr std::array<std::string_view, 4> kGradeNames{"pass", "unmeasured", "configuration",
                                                      "hardware"};

}  // namespace

std::string_view nameOf(Grade grade) {
  return kGradeNames.at(static_cast<std::size_t>(grade));
}

Grade gradeNamed(std::string_view name) {
  const auto* const found = std::ranges::find(kGradeNames, name);
  if (found == kGradeNames.end()) throw Error("unknown verdict '" + std::string(name) + "'");
  return static_cast<Grade>(found - kGradeNames.begin());
}

const Metric* Judgement::metric(std::string_view name) const {
  const auto found = std::ranges::find(metrics, name, &Metric::name);
  return found == metrics.end() ? nullptr : &*found;
}

void Judgement::add(Finding finding) {
  grade = std::max(grade, finding.grade);
  findings.push_back(std::move(finding));
}

std::string Judgement::reason() const {
  if (grade == Grade::Pass) return {};
  const auto found = std::ranges::find(findings, grade, &Finding::grade);
  return found == findings.end() ? "nothing was measured" : found->text;
}

}  // namespace rackform
