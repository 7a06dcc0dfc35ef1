#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace rackform::cabling {

struct NamedPort {
  std::string node;
  std::string port;  // Empty for the whole node.

  auto operator<=>(const NamedPort&) const = default;
};

struct Problem {
  enum class Kind : std::uint8_t {
    AbsentSwitch,
    Missing,
    Swapped,    // Two cables have each other's place.
    WrongRail,  // A host's port reaches a leaf of another rail or plane.
    Miswired,   // Any other cable that has one end in the wrong port.
    Slow,
    Unexpected,
    OffPattern,  // With no design: unlike its peers.
  };

  Kind kind = Kind::Missing;
  std::string detail;              // What to do, for a person at the rack.
  std::vector<NamedPort> ports;    // Those concerned; the first is where to go.
  std::vector<std::string> hosts;  // Whose traffic between racks it spoils.
  /// It takes bandwidth from between switches, and leads no traffic astray. Not kept in the state.
  bool costsOnlyBandwidth = false;
};

/// "absent-switch", "missing", "swapped", "wrong-rail", "miswired", "slow", "unexpected",
/// "off-pattern".
std::string_view nameOf(Problem::Kind kind);

}  // namespace rackform::cabling
