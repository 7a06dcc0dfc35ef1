#pragma once

// One network as it is meant to be cabled, whether it was generated or read from a plan.

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "engine/domain/addressing.hpp"

namespace rackform::fabric {

enum class Medium : std::uint8_t { InfiniBand, Ethernet };

enum class Tier : std::uint8_t { Host, Leaf, Spine, Core };

/// In rising order: a cable has the lower of its two ends'.
enum class Presence : std::uint8_t {
  Room,      // Kept free for a rack that is not declared yet.
  Planned,   // On the cut sheet, and not missed: it is for a rack that is not active.
  Expected,  // It must be there.
};

/// "host", "leaf", "spine", "core".
std::string_view nameOf(Tier tier);

/// Rails, planes, leaf groups and pods count from 1. A 0 stands for all of them, or unknown.
struct Node {
  std::string name;
  Tier tier = Tier::Host;
  Presence presence = Presence::Expected;
  int rail = 0;
  int plane = 0;
  int leafGroup = 0;  // The hosts that share their leaves, and those leaves.
  int pod = 0;        // The leaf groups that share their spines, and those spines.
  std::string rack;   // A host's.

  // Of a routed switch; else 0.
  Ipv4 loopback = 0;
  std::uint32_t asn = 0;

  bool isSwitch() const { return tier != Tier::Host; }
};

struct End {
  int node = 0;      // An index into Design::nodes.
  std::string port;  // As the device names it: "7", "swp4s0" or "mlx5_0".
};

struct Cable {
  End lower;  // The end that is nearer to the hosts.
  End upper;
  int gbps = 0;  // 0 if a plan does not say.
  int rail = 0;
  int plane = 0;
  /// The even address of a routed host link's /31, which is the host's. The leaf has the next.
  Ipv4 hostAddress = 0;
};

struct Design {
  Medium medium = Medium::InfiniBand;
  int tiers = 2;
  int rails = 0;
  int planes = 1;
  /// The prefixes around a host's address that hold its rail, and its plane. 0 if not routed.
  int railPrefixLength = 0;
  int planePrefixLength = 0;
  std::vector<Node> nodes;
  std::vector<Cable> cables;

  const Node& nodeAt(const End& end) const { return nodes[static_cast<std::size_t>(end.node)]; }
  Presence presenceOf(const Cable& cable) const;
  /// How many of a tier have at least that presence.
  int count(Tier tier, Presence least = Presence::Room) const;
};

}  // namespace rackform::fabric
