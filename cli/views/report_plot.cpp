#include "cli/views/report_plot.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

namespace rackform::cli::report {
namespace {

constexpr double kPlotLeft = 52;
constexpr double kPlotRight = 472;
constexpr double kPlotTop = 8;
constexpr double kPlotBottom = 176;

struct Span {
  double low = std::numeric_limits<double>::infinity();
  double high = -std::numeric_limits<double>::infinity();

  void include(double value) {
    low = std::min(low, value);
    high = std::max(high, value);
  }
  double shareOf(double value) const {
    return high > low ? std::clamp((value - low) / (high - low), 0.0, 1.0) : 0.5;
  }
  /// A few multiples of 1, 2 or 5 times a power of ten.
  std::vector<double> ticks(double finest) const {
    const double rough = std::max((high - low) / 6, finest);
    double step = std::pow(10, std::floor(std::log10(rough)));
    step *= rough > 5 * step ? 10 : rough > 2 * step ? 5 : rough > step ? 2 : 1;
    std::vector<double> values;
    for (int count = 0; count < 8; ++count) {
      const double value = (std::ceil(low / step) + count) * step;
      if (value <= high) values.push_back(value + 0.0);
    }
    return values;
  }
};

std::string bytesLabel(double exponent) {
  constexpr std::array kUnits{"B", "KiB", "MiB", "GiB", "TiB"};
  const auto unit = static_cast<std::size_t>(std::clamp(exponent / 10, 0.0, 4.0));
  return fmt::format("{:g} {}", std::exp2(exponent - 10.0 * static_cast<double>(unit)),
                     kUnits.at(unit));
}

std::string tickLabel(double value) {
  return std::abs(value) >= 1000 ? amount(value) : fmt::format("{:.6g}", value);
}

const char* classOf(Plot::Look look) {
  constexpr std::array kClasses{"typical", "slowest", "failed"};
  return kClasses.at(static_cast<std::size_t>(look));
}

Html markAt(Plot::Look look, double x, double y) {
  return look == Plot::Look::Failed
             ? html(R"(<path class="cross" d="M{} {}l8 8m0-8l-8 8"/>)", x - 4, y - 4)
             : html(R"(<circle class="dot" cx="{}" cy="{}" r="2.6"/>)", x, y);
}

class Canvas {
 public:
  explicit Canvas(const Plot& plot) : plot_(plot) {
    for (const auto& trace : plot.traces) {
      for (const auto& point : trace.points) {
        if (!drawable(point)) continue;
        across_.include(abscissa(point.x));
        up_.include(std::min(point.y, plot.ceiling.value_or(point.y)));
        clipped_ = clipped_ || (plot.ceiling && point.y > *plot.ceiling);
      }
    }
    for (const auto& level : plot.levels) {
      up_.include(std::min(level.value, plot.ceiling.value_or(level.value)));
    }
    const double margin = std::max({0.14 * (up_.high - up_.low), 0.01 * std::abs(up_.high), 1e-9});
    up_.high += margin;
    up_.low = plot.axis == Plot::Axis::Ranks ? std::max(0.0, up_.low - margin) : 0;
  }

  Html figure() const {
    if (across_.low > across_.high) return {};
    Html drawing = axes();
    if (plot_.simulated) {
      drawing += html(R"(<text class="watermark" x="262" y="104">SIMULATED</text>)");
    }
    Html legend;
    for (const auto& level : plot_.levels) {
      const char* look = level.limit ? "limit" : "published";
      const bool beyond = plot_.ceiling && level.value > *plot_.ceiling;
      drawing += html(R"(<path class="{}" d="M{} {}H{}"/>)", look, kPlotLeft,
                      beyond ? kPlotTop : yOf(level.value), kPlotRight);
      if (beyond) {
        drawing +=
            html(R"(<text class="end" x="46" y="12">{}</text><text class="end" x="{}" y="21">)"
                 R"(not to scale</text><path class="axis" d="M33 20l12-3m-12 7l12-3"/>)",
                 amount(level.value), kPlotRight);
      }
      legend += key(html(R"(<path class="{}" d="M0 6H24"/>)", look),
                    level.name + " " + amount(level.value));
    }
    for (const auto& trace : plot_.traces) {
      if (trace.points.empty()) continue;
      drawing += traceOf(trace);
      if (trace.name.empty()) continue;
      legend += key(plot_.axis == Plot::Axis::Ranks
                        ? markAt(trace.look, 12, 6)
                        : html(R"(<path class="{}" d="M0 6H24"/>)", classOf(trace.look)),
                    trace.name);
    }
    if (!plot_.remark.empty()) legend += html("<span>{}</span>", plot_.remark);
    if (clipped_)
      legend += html("<span>Higher values are cut off at {}</span>", amount(plot_.ceiling));
    return html(R"(<figure><figcaption>{}</figcaption><svg class="plot" viewBox="0 0 480 212" )"
                R"(role="img" aria-label="{}">{}</svg><div class="legend">{}</div></figure>)"
                "\n",
                plot_.title, plot_.title, drawing, legend);
  }

 private:
  static Html key(const Html& sample, const std::string& name) {
    return html(R"(<span><svg width="24" height="12" aria-hidden="true">{}</svg>{}</span>)", sample,
                name);
  }

  bool drawable(const Series::Point& point) const {
    return std::isfinite(abscissa(point.x)) && std::isfinite(point.y);
  }
  double abscissa(double x) const { return plot_.axis == Plot::Axis::Bytes ? std::log2(x) : x; }
  double xOf(double value) const {
    return kPlotLeft + 12 + across_.shareOf(value) * (kPlotRight - kPlotLeft - 30);
  }
  double yOf(double value) const {
    return kPlotBottom - up_.shareOf(value) * (kPlotBottom - kPlotTop);
  }

  Html axes() const {
    Html drawing;
    for (const double value : up_.ticks(1e-9)) {
      if (value > plot_.ceiling.value_or(value)) break;
      drawing += html(
          R"(<path class="grid" d="M{} {}H{}"/><text class="end" x="{}" y="{}">{}</text>)",
          kPlotLeft, yOf(value), kPlotRight, kPlotLeft - 6, yOf(value) + 3.5, tickLabel(value));
    }
    for (const double value : across_.ticks(1)) {
      drawing +=
          html(R"(<path class="axis" d="M{} {}v4"/><text class="mid" x="{}" y="{}">{}</text>)",
               xOf(value), kPlotBottom, xOf(value), kPlotBottom + 16,
               plot_.axis == Plot::Axis::Bytes ? bytesLabel(value) : tickLabel(value));
    }
    drawing +=
        html(R"(<path class="axis" d="M{} {}H{}"/><text class="mid" x="262" y="208">{}</text>)",
             kPlotLeft, kPlotBottom, kPlotRight, plot_.across);
    return drawing;
  }

  Html traceOf(const Plot::Trace& trace) const {
    const bool marks = plot_.axis == Plot::Axis::Ranks || trace.points.size() == 1;
    Html drawing;
    Series::Point last{-10, -10};
    for (const auto& point : trace.points) {
      if (!drawable(point)) continue;
      const Series::Point at{xOf(abscissa(point.x)),
                             yOf(std::min(point.y, plot_.ceiling.value_or(point.y)))};
      // Thousands of marks would only cover one another.
      if (marks && std::hypot(at.x - last.x, at.y - last.y) < 2) continue;
      drawing += marks ? markAt(trace.look, at.x, at.y) : html("{},{} ", at.x, at.y);
      last = at;
    }
    return marks ? drawing
                 : html(R"(<polyline class="{}" points="{}"/>)", classOf(trace.look), drawing);
  }

  const Plot& plot_;
  Span across_;
  Span up_;
  bool clipped_ = false;
};

}  // namespace

Html draw(const Plot& plot) {
  return Canvas(plot).figure();
}

}  // namespace rackform::cli::report
