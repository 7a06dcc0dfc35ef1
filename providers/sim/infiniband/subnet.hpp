#pragma once

// What both subnet managers see of the plant.

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "providers/sim/fabric/plant.hpp"

namespace rackform::sim {

inline constexpr std::uint16_t kDefaultPartition = 0x7fff;
inline constexpr std::uint16_t kFullBit = 0x8000;

struct SubnetMember {
  bool full = false;
  bool first = false;
};

/// What a manager gives its ports.
struct Partitioning {
  bool defaultIsFull = true;
  std::map<std::uint16_t, std::map<std::uint64_t, SubnetMember>> keys;

  std::vector<std::uint16_t> tableOf(std::uint64_t port) const;
};

struct LinkRate {
  int lanes = 4;
  std::string generation;  // "NDR"
};

LinkRate linkRateOf(double gbps);

/// As a switch or an adapter describes itself.
std::string nodeDescription(const Plant& plant, const PlantPort& port);
std::uint64_t nodeGuid(const Plant& plant, const PlantPort& port);

/// The output of ibnetdiscover.
std::string topologyText(const Plant& plant);

}  // namespace rackform::sim
