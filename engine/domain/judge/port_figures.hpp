#pragma once

// The metrics by which ibstat and ib_write_bw tell of each declared port.

#include <optional>
#include <string>
#include <vector>

#include "engine/domain/judgement.hpp"

namespace rackform::judging {

/// A port that is down, or whose run broke off, has 0 Gb/s.
Metric portMetric(const std::string& port, double gbps, std::optional<double> floor = {});

struct PortFigures {
  std::vector<std::string> lagging;  // Down, under their floor, or too far under the usual one.
  std::optional<double> usual;       // The upper median, of two ports or more.
};

PortFigures portFiguresOf(const Judgement& judgement, double tolerance);

}  // namespace rackform::judging
