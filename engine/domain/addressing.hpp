#pragma once

// MAC and IPv4 addresses, as people write them.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace rackform {

/// Any usual spelling (pairs, Cisco's fours, HP's sixes, bare digits, pairs without their leading
/// zeros) as aa:bb:cc:00:11:22. Nothing if it is not a MAC address.
std::optional<std::string> normalMac(std::string_view text);

/// False for the zero address and for groups, which no port has. Takes a normal MAC.
bool isPortMac(std::string_view mac);

using Ipv4 = std::uint32_t;

/// Four decimal numbers with no leading zeros.
std::optional<Ipv4> parseIpv4(std::string_view text);
std::string ipv4Text(Ipv4 address);

/// Both ends belong to it.
struct Ipv4Range {
  Ipv4 first = 0;
  Ipv4 last = 0;

  bool contains(Ipv4 address) const { return first <= address && address <= last; }
};

/// The whole subnet that `address` is in, with its network and broadcast addresses.
Ipv4Range subnetAround(Ipv4 address, int prefixLength);

}  // namespace rackform
