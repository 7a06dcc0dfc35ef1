#pragma once

#include <array>
#include <cstddef>
#include <set>
#include <string>
#include <utility>

#include "engine/domain/judgement.hpp"

namespace rackform::judging {

/// Gathers a judgement in bounded memory. It starts as a pass, so a judge that has measured
/// nothing must say so.
class Tally {
 public:
  /// Of each grade, so that a flood of one cannot crowd out a graver.
  static constexpr std::size_t kMostFindings = 256;
  static constexpr std::size_t kMostEntries =
      256;  // Of metrics, of facts, and of what is untested.

  /// Keeps a repeated finding once.
  void add(Finding finding);
  /// Keeps the lowest, or the highest, value that a metric has had.
  void lowest(Metric metric);
  void highest(Metric metric);
  /// Adds to a metric that starts at 0.
  void count(const std::string& name, double amount = 1);
  void headline(std::string name) { judgement_.headline = std::move(name); }
  /// The first value holds. An empty one is left out.
  void fact(const std::string& name, std::string_view value);
  void notTested(std::string part);
  void series(Series series);

  Grade grade() const { return judgement_.grade; }
  const Metric* metric(std::string_view name) const { return judgement_.metric(name); }
  Judgement take();

 private:
  /// Null if it was new, and has been added if there was room.
  Metric* existingOrAdd(Metric& metric);

  Judgement judgement_{.grade = Grade::Pass};
  std::set<std::pair<std::string, std::string>> seen_;
  std::array<std::size_t, 5> kept_{};  // By grade, and then the conclusive ones.
  bool overflowed_ = false;
};

}  // namespace rackform::judging
