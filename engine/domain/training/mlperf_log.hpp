#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "engine/domain/line_judge.hpp"
#include "engine/domain/training/mishaps.hpp"
#include "engine/domain/training/run_record.hpp"

namespace rackform {
class JsonView;
}

namespace rackform::training::logs {

/// The log of one MLPerf Training run.
class MlperfLog final : public LineJudge {
 public:
  static constexpr std::string_view kMarker = ":::MLLOG";

  MlperfLog(const Catalog& catalog, Expectation expected);

  // These are complete after finish().
  const RunRecord& record() const { return run_; }
  /// Empty unless it reached its target.
  std::optional<double> minutes() const;
  /// It ran to an end that it logged, short of its target.
  bool aborted() const { return stop_ && status_ != "success"; }
  /// Why it has no minutes. Not among the record's findings: a score may do without one run.
  std::string failure() const;

 private:
  void readLine(std::string_view line, bool whole) override;
  void endNode() override { mishaps_.endNode(); }
  Judgement conclude() override;
  void readEvent(const JsonView& event);
  void readStats(const JsonView& event);

  const Catalog& catalog_;
  Expectation expected_;
  RunRecord run_;
  Mishaps mishaps_;
  // In milliseconds.
  std::optional<double> initStart_;
  std::optional<double> start_;
  std::optional<double> stop_;
  std::string status_;
  bool severalRuns_ = false;
  double samples_ = 0;
  double plotted_ = 0;  // The last step in the series.
};

}  // namespace rackform::training::logs
