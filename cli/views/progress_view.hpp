#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "engine/run/events.hpp"

namespace rackform::cli {

/// Tells of a running apply on standard error: plain lines, with the devices that do the same thing
/// together folded into one, and on a terminal a live summary beneath them.
class ProgressView {
 public:
  explicit ProgressView(Time started);

  void show(const Event& event);
  /// Writes the lines that are still held back, and removes the live summary.
  void finish();

 private:
  struct Line {
    std::string text;
    std::vector<std::string> devices;
    Time time;
  };

  void note(const Event& event, const std::string& what);
  std::string takeLines();
  std::string liveSummary(const Event& event) const;
  void draw(const std::string& lines, const std::string& live);

  Time started_;
  bool terminal_;
  std::vector<Line> held_;
  Time heldSince_;                                        // In real time.
  std::map<std::string, std::set<std::string>> working_;  // What is being done -> by whom.
  std::size_t liveHeight_ = 0;
};

/// The same events, one JSON object a line on standard output.
class JsonProgress {
 public:
  void show(const Event& event);

 private:
  Time nextProgress_;
};

}  // namespace rackform::cli
