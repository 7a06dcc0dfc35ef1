#include "engine/domain/fabric/routing.hpp"

#include <fmt/format.h>

#include <limits>
#include <map>
#include <tuple>

#include "engine/base/error.hpp"

namespace rackform::fabric {
namespace {

constexpr int kAddressBits = 32;
constexpr int kLeafGroupBit = 8;

void requireRoom(int count, int bits, const char* what) {
  if (count <= 1 << bits) return;
  throw Error(fmt::format("the layout of host addresses holds {} {}, and this design has {}",
                          1 << bits, what, count));
}

}  // namespace

void numberSwitches(Design& design, const Routing& routing) {
  std::map<std::tuple<Tier, int, int, int>, std::uint64_t> shared;
  std::uint64_t nextAsn = routing.firstAsn;
  Ipv4 count = 0;
  for (Node& node : design.nodes) {
    if (!node.isSwitch()) continue;
    node.loopback = routing.loopbacks.first + ++count;
    const auto [set, fresh] =
        shared.emplace(std::tuple(node.tier, node.plane, node.pod, node.rail), nextAsn);
    node.asn =
        static_cast<std::uint32_t>(fresh || node.tier == Tier::Leaf ? nextAsn++ : set->second);
  }
  if (const Ipv4 room = routing.loopbacks.last - routing.loopbacks.first - 1; count > room) {
    throw Error(
        fmt::format("'loopbacks' holds {} addresses, and there are {} switches", room, count));
  }
  constexpr std::uint32_t kTransition = 23456;  // RFC 6793; RFC 7300 reserves the next two.
  for (const std::uint32_t reserved :
       {kTransition, 65535U, std::numeric_limits<std::uint32_t>::max()}) {
    if (reserved < routing.firstAsn || reserved >= nextAsn) continue;
    throw Error(
        fmt::format("the fabric needs {} AS numbers, and from {} they reach the reserved {}",
                    nextAsn - routing.firstAsn, routing.firstAsn, reserved));
  }
}

HostAddresses::HostAddresses(const Routing& routing, const Demand& demand, const Shape& shape)
    : layout_(), leafGroupsPerPod_(shape.tiers == 3 ? shape.leafGroupsPerPod : shape.leafGroups) {
  const bool planar = demand.planes > 1;
  if (shape.tiers == 3) {
    layout_ = planar ? Layout{22, 19, 14, 8} : Layout{24, 21, 16, 8};
    base_ = Ipv4(routing.firstOctet.value_or(10)) << 24U;
  } else {
    layout_ = planar ? Layout{18, 14, 14, 12} : Layout{20, 17, 14, 12};
    base_ = Ipv4(routing.firstOctet.value_or(172)) << 24U | 16U << 16U;
  }
  requireRoom(demand.planes, 2, "planes");
  requireRoom(demand.rails, 3, "rails");
  requireRoom(shape.pods, 5, "pods");
  requireRoom(leafGroupsPerPod_, layout_.pod - kLeafGroupBit, "leaf groups");
  requireRoom(shape.racksPerLeaf * demand.hostsPerRack, kLeafGroupBit - 1, "hosts on a leaf");
}

Ipv4 HostAddresses::of(const PortPlace& place) const {
  const auto field = [](int value, int bit) { return Ipv4(value) << unsigned(bit); };
  return base_ | field(place.plane, layout_.plane) | field(place.rail, layout_.rail) |
         field(place.leafGroup / leafGroupsPerPod_, layout_.pod) |
         field(place.leafGroup % leafGroupsPerPod_, kLeafGroupBit) | field(place.host, 1);
}

Ipv4Range HostAddresses::range() const {
  return subnetAround(base_, layout_.rangeLength);
}

int HostAddresses::railPrefixLength() const {
  return kAddressBits - layout_.rail;
}

int HostAddresses::planePrefixLength() const {
  return kAddressBits - layout_.plane;
}

}  // namespace rackform::fabric
