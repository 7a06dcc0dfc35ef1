#include "engine/domain/fabric/shape.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <optional>

#include "engine/base/error.hpp"
#include "engine/base/text.hpp"

namespace rackform::fabric {
namespace {

constexpr int kUsualLeafGroupsPerPod = 8;  // NVIDIA's scalable unit.

int dividedUp(int amount, int by) {
  return (amount + by - 1) / by;
}

class Sizer {
 public:
  explicit Sizer(const Demand& demand)
      : demand_(demand),
        radix_(demand.model.ports(demand.portGbps)),
        perCage_(demand.model.portsPerCage(demand.portGbps)) {}

  Shape shape() const {
    const Shape leaves = sizeLeaves();
    const int leafCount = leaves.leafGroups * demand_.rails;
    const int limit = demand_.model.twoTierRacks;
    const bool usual = leafCount <= radix_ && (limit == 0 || demand_.racks <= limit);
    if (demand_.tiers == 3 || (demand_.tiers == 0 && !usual)) return withThreeTiers(leaves);
    if (leafCount > radix_) {
      throw Error(fmt::format(
          "two tiers are {} short on each spine: {} need {} leaves in a plane, and a spine has {} "
          "ports; two tiers hold {}",
          portsText(leafCount - radix_), racksText(demand_.racks), leafCount, radix_,
          racksText(radix_ / demand_.rails * leaves.racksPerLeaf)));
    }
    Shape shape = leaves;
    shape.spines = fewestSharing(shape.uplinks, leafCount, radix_);
    return shape;
  }

 private:
  static std::string portsText(int count) { return counted(std::size_t(count), "port"); }
  static std::string racksText(int count) { return counted(std::size_t(count), "rack"); }

  /// The fewest switches, two if it can be, that take an equal share of the `uplinks` of each of
  /// `below` switches in `ports` ports. It needs `below` <= `ports`.
  static int fewestSharing(int uplinks, int below, int ports) {
    int count = std::min(2, uplinks);
    while (uplinks % count != 0 || below * (uplinks / count) > ports) ++count;
    return count;
  }

  int uplinksFor(int hosts) const {
    constexpr double kRounding = 1e-9;
    return static_cast<int>(std::ceil(hosts / demand_.oversubscription - kRounding));
  }

  /// Uplinks begin in the upper half, and in a cage of their own where there is room.
  int firstUplink(int down, int up) const {
    const int usual = std::max(radix_ / 2, dividedUp(down, perCage_) * perCage_);
    return std::min(usual, radix_ - up) + 1;
  }

  Shape sizeLeaves() const {
    const auto portsFor = [&](int racks) {
      return racks * demand_.hostsPerRack + uplinksFor(racks * demand_.hostsPerRack);
    };
    if (portsFor(1) > radix_) {
      throw Error(fmt::format("each leaf is {} short: one rack takes {} and {}, and a {} has {}",
                              portsText(portsFor(1) - radix_), portsText(demand_.hostsPerRack),
                              counted(std::size_t(uplinksFor(demand_.hostsPerRack)), "uplink"),
                              demand_.model.name, radix_));
    }
    const auto fits = [&](int racks) {
      const int most = demand_.mostHostsPerLeaf;
      return racks <= demand_.racks && portsFor(racks) <= radix_ &&
             (most == 0 || racks * demand_.hostsPerRack <= most);
    };
    Shape shape{.racksPerLeaf = 1};
    while (fits(shape.racksPerLeaf + 1)) ++shape.racksPerLeaf;
    const int down = shape.racksPerLeaf * demand_.hostsPerRack;
    shape.leafGroups = dividedUp(demand_.racks, shape.racksPerLeaf);
    shape.uplinks = uplinksFor(down);
    shape.firstUplink = firstUplink(down, shape.uplinks);
    return shape;
  }

  Shape withThreeTiers(Shape shape) const {
    const int half = radix_ / 2;
    const auto spineSets = [&](int perPod) {
      return dividedUp(shape.leafGroups, perPod) * demand_.rails;
    };
    int perPod = std::min(kUsualLeafGroupsPerPod, half);
    while (spineSets(perPod) > radix_ && perPod < half) perPod = std::min(perPod * 2, half);
    if (spineSets(perPod) > radix_) {
      throw Error(fmt::format(
          "three tiers are {} short on each core: {} need {} sets of spines in a plane, and a "
          "core has {} ports; three tiers hold {}",
          portsText(spineSets(perPod) - radix_), racksText(demand_.racks), spineSets(perPod),
          radix_, racksText(radix_ / demand_.rails * half * shape.racksPerLeaf)));
    }
    shape.tiers = 3;
    shape.leafGroupsPerPod = perPod;
    shape.pods = dividedUp(shape.leafGroups, perPod);
    shape.leafGroups = shape.pods * perPod;
    shape.spines = fewestSharing(shape.uplinks, perPod, half);
    shape.spineUplinks = perPod * shape.uplinks / shape.spines;
    shape.firstSpineUplink = firstUplink(shape.spineUplinks, shape.spineUplinks);
    shape.coresPerSpine = fewestSharing(shape.spineUplinks, spineSets(perPod), radix_);
    return shape;
  }

  const Demand& demand_;
  int radix_;
  int perCage_;
};

}  // namespace

Shape shapeFor(const Demand& demand) {
  return Sizer(demand).shape();
}

}  // namespace rackform::fabric
