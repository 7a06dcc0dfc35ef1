#pragma once

// The addresses and AS numbers of a routed fabric. Host addresses follow the bit layout of
// NVIDIA's Spectrum-X guides, so that their Kubernetes tools agree with them.

#include <cstdint>
#include <optional>

#include "engine/domain/addressing.hpp"
#include "engine/domain/fabric/shape.hpp"

namespace rackform::fabric {

inline constexpr int kMostRoutedHostsPerLeaf = 128;

struct Routing {
  Ipv4Range loopbacks;
  std::uint32_t firstAsn = 0;
  bool addressesHosts = false;
  std::optional<int> firstOctet;  // Of host addresses. Left out: 172, or 10 with three tiers.
};

/// Gives the switches loopbacks and AS numbers, in the design's order. Each leaf has an AS of its
/// own. Spines that serve the same leaves share one, and so do the cores of a plane, so that no
/// route goes down a tier and up again (RFC 7938). Throws Error if either runs out.
void numberSwitches(Design& design, const Routing& routing);

/// Where a host's port is. Each counts from 0.
struct PortPlace {
  int plane = 0;
  int rail = 0;
  int leafGroup = 0;
  int host = 0;  // In its leaf group.
};

class HostAddresses {
 public:
  /// Throws Error if the layout has too few bits for the shape.
  HostAddresses(const Routing& routing, const Demand& demand, const Shape& shape);

  Ipv4 of(const PortPlace& place) const;
  /// All that the hosts route into the fabric.
  Ipv4Range range() const;
  int railPrefixLength() const;
  int planePrefixLength() const;

 private:
  /// The lowest bit of each field.
  struct Layout {
    int plane;
    int rail;
    int pod;
    int rangeLength;
  };

  Layout layout_;
  Ipv4 base_;
  int leafGroupsPerPod_;
};

}  // namespace rackform::fabric
