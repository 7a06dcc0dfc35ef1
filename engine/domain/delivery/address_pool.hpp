#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <vector>

#include "engine/domain/addressing.hpp"

namespace rackform::delivery {

/// Hands out a subnet's free addresses, the lowest first. It leaves out the subnet's first and
/// last, and all that end in .0 or .255, which some devices refuse.
class AddressPool {
 public:
  /// `taken` may overlap, be in any order, and reach outside the subnet.
  AddressPool(Ipv4Range subnet, std::vector<Ipv4Range> taken);

  bool hasRoomFor(std::size_t count);
  /// As many of `count` as are left.
  std::vector<Ipv4> take(std::size_t count);

 private:
  std::vector<Ipv4Range> taken_;  // What lies ahead, the lowest last.
  std::deque<Ipv4> free_;
  std::uint64_t next_;
  Ipv4 end_;
};

}  // namespace rackform::delivery
