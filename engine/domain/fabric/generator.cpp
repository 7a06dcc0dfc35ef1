#include "engine/domain/fabric/generator.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace rackform::fabric {
namespace {

/// Indices count from 0 here; names and the design's own numbers count from 1.
class Generator {
 public:
  explicit Generator(const Request& request)
      : request_(request), demand_(limited(request)), shape_(shapeFor(demand_)) {
    design_ = {.medium = demand_.model.medium,
               .tiers = shape_.tiers,
               .rails = demand_.rails,
               .planes = demand_.planes};
    if (request.routing && request.routing->addressesHosts) {
      addresses_.emplace(*request.routing, demand_, shape_);
      design_.railPrefixLength = addresses_->railPrefixLength();
      design_.planePrefixLength = addresses_->planePrefixLength();
    }
  }

  Design run() {
    findPresences();
    for (int plane = 0; plane < demand_.planes; ++plane) addPlane(plane);
    if (request_.routing) numberSwitches(design_, *request_.routing);
    auto racks = request_.racks;
    std::ranges::sort(racks, {}, &RackHosts::position);
    for (const auto& rack : racks) addRack(rack);
    std::ranges::stable_partition(design_.cables, [&](const Cable& cable) {
      return !design_.nodeAt(cable.lower).isSwitch();
    });
    return std::move(design_);
  }

 private:
  static Demand limited(const Request& request) {
    Demand demand = request.demand;
    if (request.routing && request.routing->addressesHosts) {
      demand.mostHostsPerLeaf = kMostRoutedHostsPerLeaf;
    }
    return demand;
  }

  bool threeTiers() const { return shape_.tiers == 3; }
  int podOf(int leafGroup) const { return threeTiers() ? leafGroup / shape_.leafGroupsPerPod : 0; }

  /// A pod that has begun gets all its leaves, and those without an active rack are not missed.
  void findPresences() {
    groupPresence_.assign(std::size_t(shape_.leafGroups), Presence::Room);
    podPresence_.assign(std::size_t(shape_.pods), Presence::Room);
    for (const auto& rack : request_.racks) {
      const int group = rack.position / shape_.racksPerLeaf;
      const auto presence = rack.active ? Presence::Expected : Presence::Planned;
      for (Presence* raised : {&groupPresence_.at(std::size_t(group)),
                               &podPresence_.at(std::size_t(podOf(group))), &presence_}) {
        *raised = std::max(*raised, presence);
      }
    }
    if (!threeTiers()) return;
    for (int group = 0; group < shape_.leafGroups; ++group) {
      auto& own = groupPresence_[std::size_t(group)];
      own = std::max(own, std::min(podPresence_[std::size_t(podOf(group))], Presence::Planned));
    }
  }

  int addSwitch(Node node, int plane, int first, int second = 0) {
    node.plane = plane + 1;
    node.name = fmt::format("{}{}-{}{:02}", request_.prefix, nameOf(node.tier),
                            demand_.planes > 1 ? fmt::format("p{}-", plane + 1) : "", first);
    if (second != 0) node.name += fmt::format("-{:02}", second);
    design_.nodes.push_back(std::move(node));
    return nextNode() - 1;
  }

  int nextNode() const { return static_cast<int>(design_.nodes.size()); }

  End portOf(int node, int port) const {
    if (design_.medium == Medium::InfiniBand) return {node, std::to_string(port)};
    const int perCage = demand_.model.portsPerCage(demand_.portGbps);
    const int cage = (port - 1) / perCage + 1;
    return {node, perCage == 1 ? fmt::format("swp{}", cage)
                               : fmt::format("swp{}s{}", cage, (port - 1) % perCage)};
  }

  /// Shares the uplinks of `lower` equally among `count` switches, of which it is the nth below.
  void connectUp(int lower, int firstPort, int uplinks, int firstUpper, int count, int nth) {
    const Node& node = design_.nodes[std::size_t(lower)];
    const int each = uplinks / count;
    for (int link = 0; link < uplinks; ++link) {
      design_.cables.push_back(
          {.lower = portOf(lower, firstPort + link),
           .upper = portOf(firstUpper + link / each, nth * each + link % each + 1),
           .gbps = demand_.portGbps,
           .rail = node.rail,
           .plane = node.plane});
    }
  }

  int leafAt(int plane, int group, int rail) const {
    return firstLeaf_[std::size_t(plane)] + group * demand_.rails + rail;
  }

  void addPlane(int plane) {
    firstLeaf_.push_back(nextNode());
    for (int group = 0; group < shape_.leafGroups; ++group) {
      for (int rail = 0; rail < demand_.rails; ++rail) {
        addSwitch({.tier = Tier::Leaf,
                   .presence = groupPresence_[std::size_t(group)],
                   .rail = rail + 1,
                   .leafGroup = group + 1,
                   .pod = podOf(group) + 1},
                  plane, rail + 1, group + 1);
      }
    }
    threeTiers() ? addSpinesAndCores(plane) : addSpines(plane);
  }

  void addSpines(int plane) {
    const int first = nextNode();
    for (int spine = 0; spine < shape_.spines; ++spine) {
      addSwitch({.tier = Tier::Spine, .presence = presence_, .pod = 1}, plane, spine + 1);
    }
    for (int nth = 0; nth < shape_.leafGroups * demand_.rails; ++nth) {
      connectUp(leafAt(plane, 0, 0) + nth, shape_.firstUplink, shape_.uplinks, first, shape_.spines,
                nth);
    }
  }

  void addSpinesAndCores(int plane) {
    const int firstSpine = nextNode();
    const int sets = shape_.pods * demand_.rails;
    for (int set = 0; set < sets; ++set)
      addSpineSet(plane, set / demand_.rails, set % demand_.rails);
    for (int spine = 0; spine < shape_.spines; ++spine) {
      const int firstCore = nextNode();
      for (int core = 0; core < shape_.coresPerSpine; ++core) {
        addSwitch({.tier = Tier::Core, .presence = presence_}, plane, spine + 1, core + 1);
      }
      for (int set = 0; set < sets; ++set) {
        connectUp(firstSpine + set * shape_.spines + spine, shape_.firstSpineUplink,
                  shape_.spineUplinks, firstCore, shape_.coresPerSpine, set);
      }
    }
  }

  void addSpineSet(int plane, int pod, int rail) {
    const int first = nextNode();
    for (int spine = 0; spine < shape_.spines; ++spine) {
      addSwitch({.tier = Tier::Spine,
                 .presence = podPresence_[std::size_t(pod)],
                 .rail = rail + 1,
                 .pod = pod + 1},
                plane, rail + 1, pod * shape_.spines + spine + 1);
    }
    for (int nth = 0; nth < shape_.leafGroupsPerPod; ++nth) {
      connectUp(leafAt(plane, pod * shape_.leafGroupsPerPod + nth, rail), shape_.firstUplink,
                shape_.uplinks, first, shape_.spines, nth);
    }
  }

  void addRack(const RackHosts& rack) {
    const int group = rack.position / shape_.racksPerLeaf;
    for (const auto& host : rack.hosts) {
      const int node = nextNode();
      design_.nodes.push_back(
          {.name = host.name,
           .presence = rack.active && host.active ? Presence::Expected : Presence::Planned,
           .leafGroup = group + 1,
           .pod = podOf(group) + 1,
           .rack = rack.name});
      const int place = rack.position % shape_.racksPerLeaf * demand_.hostsPerRack + host.place;
      for (int port = 0; port < demand_.planes * demand_.rails; ++port) {
        const int plane = port / demand_.rails;
        const int rail = port % demand_.rails;
        design_.cables.push_back(
            {.lower = {node, request_.hostPorts.at(std::size_t(port))},
             .upper = portOf(leafAt(plane, group, rail), place + 1),
             .gbps = demand_.portGbps,
             .rail = rail + 1,
             .plane = plane + 1,
             .hostAddress = addresses_ ? addresses_->of({plane, rail, group, place}) : 0});
      }
    }
  }

  const Request& request_;
  Demand demand_;
  Shape shape_;
  std::optional<HostAddresses> addresses_;
  Design design_;
  std::vector<Presence> groupPresence_;
  std::vector<Presence> podPresence_;
  Presence presence_ = Presence::Room;  // Of the switches that serve every rack.
  std::vector<int> firstLeaf_;          // By plane.
};

}  // namespace

Design generate(const Request& request) {
  return Generator(request).run();
}

}  // namespace rackform::fabric
