#pragma once

// What is asked of an Ethernet fabric's switches and hosts, in no switch's own words.

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "engine/base/clock.hpp"
#include "engine/domain/fabric/design.hpp"

namespace rackform {

struct EthernetIntent {
  struct Vlan {
    int vni = 0;
    Ipv4 gateway = 0;  // 0 if it is only bridged. The leaves also take the next address.
    int prefixLength = 0;
    std::string vrf;  // Of the gateway; empty for the default one.
  };

  /// The networks that a host's port is in: a VRF or VLANs, or neither.
  struct Membership {
    std::string vrf;
    int untagged = 0;
    std::vector<int> tagged;  // Rising.

    bool bridged() const { return untagged != 0 || !tagged.empty(); }
  };

  struct Port {
    std::string name;  // "swp4s0"
    std::string peer;  // The host or switch at the other end.
    bool toSwitch = false;
    bool expected = false;  // Its cable must be there.
    Ipv4 address = 0;       // The leaf's end of a rail's /31.
    Membership membership;
  };

  struct Switch {
    fabric::Tier tier = fabric::Tier::Leaf;
    Ipv4 loopback = 0;
    std::uint32_t asn = 0;
    std::map<int, int> breakouts;  // Cage -> how many ports it is split into; 1 if it is whole.
    std::vector<Port> ports;
    std::size_t team = 0;  // An index into `teams`.
  };

  /// Switches of which only a few change at a time: the leaves, or a set of spines or cores.
  struct Team {
    std::string name;                  // "the spines of compute, plane 1"
    std::vector<std::string> members;  // Those that are expected, with or without an address.
    int atOnce = 1;
  };

  /// One port of a host on a routed rail.
  struct Rail {
    std::string interface;
    Ipv4 address = 0;  // Its leaf has the next.
    int rail = 0;
  };

  bool rails = false;  // It is a routed, lossless fabric for the GPUs.
  bool configuresSwitches = true;
  int mtu = 9216;
  std::optional<bool> adaptiveRouting;  // Left out, it is not managed.
  Duration rollback = std::chrono::minutes(5);
  std::map<std::string, int> vrfs;  // Name -> VNI.
  std::map<int, Vlan> vlans;        // By ID.

  std::map<std::string, Switch> switches;  // Those with an address.
  std::vector<Team> teams;
  std::map<std::string, std::vector<Rail>> hosts;  // Those whose side is configured.
};

}  // namespace rackform
