#pragma once

// The cables that a dump or a switch shows, whatever its format.

#include <cstdint>
#include <string>
#include <vector>

#include "engine/domain/fabric/design.hpp"

namespace rackform::cabling {

using Guid = std::uint64_t;

struct SeenNode {
  enum class Kind : std::uint8_t {
    Switch,
    Adapter,      // One of a host's.
    Aggregation,  // The SHARP node inside a switch.
  };

  Kind kind = Kind::Adapter;
  Guid guid = 0;            // The node's; 0 where there is none, as in LLDP.
  std::string description;  // As the device gives it. A host writes its own, so it proves nothing.
  std::string name;         // The switch's or the host's, taken from that. Empty if it has none.
  std::string adapter;      // "mlx5_0" or "HCA-1". Empty if it does not say.
};

struct SeenEnd {
  int node = 0;      // An index into Seen::nodes.
  std::string port;  // "7" or "swp4s0". An adapter's is "1", or its interface's name.
  Guid guid = 0;     // An adapter port's own; 0 if unknown.
  std::string mac;   // If LLDP names the port by it; spelled aa:bb:cc:00:11:22.
};

/// A cable that is up. Each is here once, however many of its ends reported it.
struct SeenLink {
  SeenEnd one;
  SeenEnd other;
  double gbps = 0;    // Over all its lanes; 0 if unknown.
  std::string speed;  // As reported: "4xNDR".
};

struct Seen {
  fabric::Medium medium = fabric::Medium::InfiniBand;
  std::vector<SeenNode> nodes;
  std::vector<SeenLink> links;
  /// If not empty, only these switches were asked: the others' silence says nothing.
  std::vector<std::string> asked;

  const SeenNode& nodeAt(const SeenEnd& end) const {
    return nodes[static_cast<std::size_t>(end.node)];
  }
};

}  // namespace rackform::cabling
