#pragma once

// What a bandwidth is held to. docs/checks.md gives the reasons for each share.

#include <optional>
#include <string>

#include "engine/domain/judge.hpp"

namespace rackform::judging {

struct Floor {
  double value = 0;
  std::optional<double> published;
  std::string basis;
  std::string doubt;  // What was not known, and so lowered the floor: "the GPU model".
};

/// One run of a collective. 0 is unknown.
struct CollectiveRun {
  std::string collective;  // Empty if unknown.
  int gpus = 0;
  int nodes = 0;
  double bytes = 0;  // The largest message.
};

/// In GB/s. `model` is null if it is unknown.
Floor collectiveFloor(const CollectiveRun& run, const GpuModel* model, const Catalog& catalog,
                      const Expectation& expected);

/// What a run must reach to pass whichever model it was on. `basis` is that model's name.
Floor highestCollectiveFloor(const CollectiveRun& run, const Catalog& catalog,
                             const Expectation& expected);

/// In GB/s, for a kind of copy in GpuModel::copies. Empty if nothing is known to hold it to.
std::optional<Floor> copyFloor(const std::string& kind, const GpuModel* model,
                               const Catalog& catalog);

/// In Gb/s, for a port of that rate, or of an unknown one if it is 0.
Floor portFloor(double portGbps);

/// The site's own minimum in place of the floor, if it has one.
Floor orMinimum(Floor floor, const Expectation& expected);

Metric heldTo(const Floor& floor, std::string name, double value, std::string unit);
/// The remark that a floor with a doubt calls for.
Finding doubtRemark(const Floor& floor);

}  // namespace rackform::judging
