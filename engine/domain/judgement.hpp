#pragma once

// What a tool's output says about the hardware that it ran on.

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace rackform {

/// In rising order of gravity.
enum class Grade : std::uint8_t {
  Pass,
  Unmeasured,     // A missing tool, a cut-off log, a skipped test. Never a pass.
  Configuration,  // A launch failure or a setting. It blames no hardware.
  Hardware,
};

/// "pass", "unmeasured", "configuration", "hardware". Stored, so they never change.
std::string_view nameOf(Grade grade);
/// Throws Error for any other name.
Grade gradeNamed(std::string_view name);

struct Finding {
  Grade grade = Grade::Pass;  // Pass makes it a remark.
  std::string text;           // May quote the log: a view must escape it.
  std::string node;           // As given to Judge::beginNode, if the output points at one.
  std::string action;         // What to do about it: "reset the GPU".
  /// It proves the node bad with no second test, as a double-bit error does and slowness does not.
  bool conclusive = false;
};

struct Metric {
  std::string name;  // The key in JSON: "busbwGBps".
  double value = 0;  // Always finite.
  std::string unit;
  std::optional<double> floor;      // What it was held to.
  std::optional<double> published;  // What others measured on the same model and size.
  std::string basis;                // Where those two come from, or the convention of an MFU.
};

/// For plots. At most kMostPoints, however long the log.
struct Series {
  static constexpr std::size_t kMostPoints = 512;
  static constexpr std::string_view kBandwidth = "busbw";    // Message bytes against GB/s.
  static constexpr std::string_view kStepTime = "stepTime";  // Step against seconds.
  static constexpr std::string_view kLoss = "loss";          // Step against loss.

  struct Point {
    double x = 0;
    double y = 0;
  };

  std::string name;
  std::vector<Point> points;
};

struct Judgement {
  std::string tool;
  Grade grade = Grade::Unmeasured;  // The gravest of its findings'.
  std::vector<Finding> findings;    // Bounded, however long the log.
  std::vector<Metric> metrics;
  /// The metric, higher being better, by which peers are compared. Empty if there is none.
  std::string headline;
  std::vector<Series> series;
  std::map<std::string, std::string> facts;  // Such as "gpu" and "driver".
  std::vector<std::string> notTested;        // What the tool waived, and this judgement omits.

  /// Null if there is none of that name.
  const Metric* metric(std::string_view name) const;
  /// Also raises the grade to the finding's.
  void add(Finding finding);
  /// The first of the gravest findings; empty for a pass.
  std::string reason() const;
};

}  // namespace rackform
