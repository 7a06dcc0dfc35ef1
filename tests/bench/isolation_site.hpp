#pragma once

// The model behind the isolation benchmark: a site in memory, its faults and its noise.

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <numbers>
#include <random>
#include <vector>

#include "engine/domain/isolation/ruling.hpp"

namespace rackform::bench {

using isolation::Group;
using isolation::NodeIndex;

inline constexpr std::size_t kRacks = 128;
inline constexpr std::size_t kTraysPerRack = 18;
inline constexpr std::size_t kTrays = kRacks * kTraysPerRack;
inline constexpr std::size_t kRacksPerLeaf = 32;
inline constexpr std::size_t kMostFaults = 20;
inline constexpr double kNoise = 0.02;
/// Figures are shares of a healthy group's.
inline constexpr double kFloor = 0.85;

inline std::size_t rackOf(NodeIndex tray) {
  return tray / kTraysPerRack;
}
/// As on a rail, a leaf joins the trays in one position of many racks.
inline std::size_t leafOf(NodeIndex tray) {
  return rackOf(tray) / kRacksPerLeaf * kTraysPerRack + tray % kTraysPerRack;
}

/// The standard's distributions differ between libraries, and its engines do not.
class Dice {
 public:
  explicit Dice(std::uint64_t seed) : engine_(seed) {}

  std::size_t below(std::size_t bound) { return engine_() % bound; }
  double uniform() { return std::ldexp(static_cast<double>(engine_() >> 11U), -53); }
  double normal() {
    const double radius = std::sqrt(-2 * std::log(1 - uniform()));
    return radius * std::cos(2 * std::numbers::pi * uniform());
  }

 private:
  std::mt19937_64 engine_;
};

enum class Part : std::uint8_t {
  Gpu,         // Shows in every test of its tray.
  Nvlink,      // Only beside another tray of its rack.
  Adapter,     // Only in a group that crosses racks.
  RackSwitch,  // As Nvlink, for every tray of a rack.
  Leaf,        // As Adapter, for every tray of a leaf.
};

struct Fault {
  Part part = Part::Gpu;
  NodeIndex tray = 0;  // For a switch, one of its trays.
  double speed = 1;

  bool shared() const { return part == Part::RackSwitch || part == Part::Leaf; }
  bool touches(NodeIndex other) const {
    if (part == Part::RackSwitch) return rackOf(other) == rackOf(tray);
    return part == Part::Leaf ? leafOf(other) == leafOf(tray) : other == tray;
  }

  bool showsIn(const Group& trays) const {
    if (std::ranges::none_of(trays, [&](NodeIndex other) { return touches(other); })) return false;
    if (part == Part::Gpu) return true;
    if (part == Part::Adapter || part == Part::Leaf) {
      return std::ranges::any_of(trays, [&](NodeIndex t) { return rackOf(t) != rackOf(trays[0]); });
    }
    return std::ranges::count(trays, rackOf(tray), rackOf) >= 2;
  }
};

struct Conditions {
  int readings = 4;   // A test's figure is their mean.
  double chance = 1;  // That a fault shows in a test which could show it.
};

class Site {
 public:
  Site(std::uint64_t seed, Conditions conditions) : dice_(seed), conditions_(conditions) {
    for (std::size_t left = dice_.below(kMostFaults + 1); left > 0; --left) {
      const std::size_t roll = dice_.below(18);
      const Part part = roll < 12    ? Part::Gpu
                        : roll < 14  ? Part::Nvlink
                        : roll < 16  ? Part::Adapter
                        : roll == 16 ? Part::RackSwitch
                                     : Part::Leaf;
      // Half are as slight as a fault may be, which is the hardest to see.
      const double loss = dice_.below(2) == 0 ? 0.1 : 0.1 + 0.4 * dice_.uniform();
      faults_.push_back({part, dice_.below(kTrays), 1 - loss});
    }
  }

  const std::vector<Fault>& faults() const { return faults_; }
  Dice& dice() { return dice_; }

  /// A group runs at its slowest member's speed.
  double measure(const Group& trays) {
    double speed = 1;
    for (const Fault& fault : faults_) {
      if (fault.showsIn(trays) && dice_.uniform() < conditions_.chance) {
        speed = std::min(speed, fault.speed);
      }
    }
    double sum = 0;
    for (int i = 0; i < conditions_.readings; ++i) sum += speed * (1 + kNoise * dice_.normal());
    return sum / conditions_.readings;
  }

 private:
  Dice dice_;
  Conditions conditions_;
  std::vector<Fault> faults_;
};

}  // namespace rackform::bench
