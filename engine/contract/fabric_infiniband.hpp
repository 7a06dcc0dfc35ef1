#pragma once

// What is asked of an InfiniBand fabric's subnet manager.

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "engine/base/clock.hpp"
#include "engine/config/secret_ref.hpp"

namespace rackform {

/// A partition's key, without the bit that marks full membership.
using PKey = std::uint16_t;

inline constexpr PKey kDefaultPKey = 0x7fff;

/// "0x101".
std::string pkeyText(PKey key);

/// Two limited members of a partition cannot talk. Any other pair can.
enum class Membership : std::uint8_t { Limited, Full };

enum class SubnetKey : std::uint8_t { Management, Sm, Sa };

// As a site spells them.
std::string_view nameOf(Membership membership);
std::string_view nameOf(SubnetKey key);

struct InfiniBandIntent {
  /// Its address and password are in the device's MachineIntent::api.
  struct Ufm {
    std::optional<SecretRef> token;
    std::string prefix;  // Of "/resources"; empty for the usual one.
  };

  /// It runs on the device's MachineIntent::serviceHost.
  struct OpenSm {
    std::string partitionsFile = "/etc/opensm/partitions.conf";
    std::string optionsFile = "/etc/opensm/opensm.conf";
    std::vector<std::string> reload{"pkill", "-HUP", "-x", "opensm"};
  };

  std::string device;
  std::variant<Ufm, OpenSm> manager;
  Duration timeout{0};  // For a change to reach the ports.
  std::optional<Membership> defaultMembership;
  std::map<std::string, PKey> partitions;  // Their members are in Fabric::partitionOf.
  std::map<SubnetKey, SecretRef> keys;
};

}  // namespace rackform
