#pragma once

// What a switch's configuration must hold, and how it gets there from what it holds. All is pure.

#include <compare>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "engine/contract/fabric_ethernet.hpp"
#include "providers/cumulus/tree.hpp"

namespace rackform::cumulus {

enum class Dialect : std::uint8_t { UpTo514, From515 };

/// Of a release such as "5.16.1". Nothing if it is not one of Cumulus Linux 5.
std::optional<Dialect> dialectOf(std::string_view release);

/// What the site asks of one switch. The intent must outlive it.
struct ManagedSwitch {
  std::string name;
  const EthernetIntent& fabric;
  const EthernetIntent::Switch& own;
};

/// Paths below "interface NAME".
std::string addressesPath(Dialect dialect);
std::string vrfPath(Dialect dialect);
std::string gatewayPath(Dialect dialect);

/// All that rackform sets. The rest of a switch's configuration is someone else's.
Tree wantedConfig(const ManagedSwitch& managed, Dialect dialect);

/// Why this release cannot run the switch's part of the design. Empty if it can.
std::string limitPassed(const ManagedSwitch& managed, Dialect dialect);

struct Comparison {
  Edit edit;
  /// Ports that stay in a network which the site no longer declares: "the VRF red" -> the ports.
  std::map<std::string, std::vector<std::string>> leftIn;
};

/// Unsets only what contradicts the site: a port's other address, breakout or declared network.
Comparison compare(const ManagedSwitch& managed, Dialect dialect, const Tree& applied);

/// Whether no front port has been configured, so that nothing can be passing through.
bool isIdle(const Tree& applied);

}  // namespace rackform::cumulus
