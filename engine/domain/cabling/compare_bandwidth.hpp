#pragma once

// Links that run slower than they should, and what the lost ones leave of each leaf's way up.

#include <map>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "engine/domain/cabling/compare_layout.hpp"

namespace rackform::cabling::comparing {

/// In Gb/s, or in lanes where that is all that a dump tells, as UFM's links do.
struct Shortfall {
  double is = 0;
  double should = 0;
  bool inLanes = false;
};

/// Where a design gives no speed, and for lanes, a link is held to most of those like it.
class Speeds {
 public:
  explicit Speeds(const Layout& layout);

  /// Of the link in this port of the design. Nothing if it is not known to be slow.
  std::optional<Shortfall> shortfallAt(int port) const;

 private:
  using Sort = std::pair<bool, int>;  // Whether it is a host's, and its designed speed.

  Sort sortOf(int port) const;

  const Layout& layout_;
  std::map<Sort, double> usualGbps_;
  std::map<Sort, double> usualLanes_;
};

/// Those on a leaf that keeps too few of its paths to the top tier. `lost` is by cable.
std::set<std::string> starvedHosts(const fabric::Design& design, const std::vector<bool>& lost);

}  // namespace rackform::cabling::comparing
