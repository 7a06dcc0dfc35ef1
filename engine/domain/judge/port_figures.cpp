#include "engine/domain/judge/port_figures.hpp"

#include <algorithm>

namespace rackform::judging {
namespace {

constexpr std::string_view kPortMetric = "portGbps.";

}  // namespace

Metric portMetric(const std::string& port, double gbps, std::optional<double> floor) {
  return {std::string(kPortMetric) + port, gbps, "Gb/s", floor};
}

PortFigures portFiguresOf(const Judgement& judgement, double tolerance) {
  std::vector<const Metric*> ports;
  for (const Metric& metric : judgement.metrics) {
    if (metric.name.starts_with(kPortMetric)) ports.push_back(&metric);
  }
  std::ranges::sort(ports, {}, &Metric::value);
  PortFigures figures;
  if (ports.size() > 1) figures.usual = ports[ports.size() / 2]->value;
  for (const Metric* port : ports) {
    const double least =
        std::max(port->floor.value_or(0), figures.usual.value_or(0) * (1 - tolerance));
    if (port->value <= 0 || port->value < least) {
      figures.lagging.push_back(port->name.substr(kPortMetric.size()));
    }
  }
  return figures;
}

}  // namespace rackform::judging
