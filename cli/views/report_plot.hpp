#pragma once

// Plots as inline SVG. Lines and marks differ in shape, so they need no colour.

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "cli/views/report_html.hpp"
#include "engine/domain/judgement.hpp"

namespace rackform::cli::report {

struct Plot {
  enum class Axis : std::uint8_t {
    Steps,
    Bytes,  // Logarithmic.
    Ranks,  // Each point is a mark of its own.
  };
  enum class Look : std::uint8_t { Typical, Slowest, Failed };

  struct Trace {
    Look look = Look::Typical;
    std::string name;
    std::vector<Series::Point> points;
  };
  struct Level {
    std::string name;
    double value = 0;
    bool limit = false;  // Else it is only for comparison.
  };

  std::string title;
  Axis axis = Axis::Steps;
  std::string across;  // What the x axis shows.
  std::vector<Trace> traces;
  std::vector<Level> levels;
  std::optional<double> ceiling;  // Points above are drawn at it, and levels past a break.
  std::string remark;
  bool simulated = false;
};

/// A figure with its title and legend. Nothing if it has no point.
Html draw(const Plot& plot);

}  // namespace rackform::cli::report
