// The tiers, leaf groups, rails, planes and pods that a plan's cables imply.

#include <bit>
#include <numeric>
#include <set>

#include "engine/base/names.hpp"
#include "engine/domain/cabling/pattern_graph.hpp"
#include "engine/domain/cabling/plan_sheet_rows.hpp"

namespace rackform::cabling::plans {
namespace {

using fabric::Cable;
using fabric::Node;
using inference::Index;
using inference::Tally;

class JoinedSets {
 public:
  explicit JoinedSets(Index size) : parents_(size) {
    std::iota(parents_.begin(), parents_.end(), 0);
  }

  Index rootOf(Index at) {
    while (parents_[at] != at) at = parents_[at] = parents_[parents_[at]];
    return at;
  }
  void join(Index one, Index other) { parents_[rootOf(one)] = rootOf(other); }

 private:
  std::vector<Index> parents_;
};

/// From 1, in the order of first appearance.
int numberIn(std::map<Index, int>& numbers, Index key) {
  return numbers.try_emplace(key, int(numbers.size()) + 1).first->second;
}

class Structure {
 public:
  explicit Structure(fabric::Design& design) : design_(design), nodes_(design.nodes) {}

  void findTiers(const std::vector<bool>& tiered) {
    auto levels = leafLevels();
    for (Index node = 0; node < nodes_.size(); ++node) {
      if (tiered[node] && nodes_[node].isSwitch()) levels[node] = int(nodes_[node].tier);
    }
    for (const int level : {1, 2}) {
      eachWay([&](const fabric::End& own, const fabric::End& peer) {
        if (levels[at(own)] == level && levels[at(peer)] == 0) levels[at(peer)] = level + 1;
      });
    }
    design_.tiers = 1;
    for (Index node = 0; node < nodes_.size(); ++node) {
      if (!nodes_[node].isSwitch()) continue;
      nodes_[node].tier = levels[node] == 0 ? fabric::Tier::Core : fabric::Tier(levels[node]);
      design_.tiers = std::max(design_.tiers, int(nodes_[node].tier));
    }
    for (auto& cable : design_.cables) {
      if (lower(cable).tier > upper(cable).tier) std::swap(cable.lower, cable.upper);
    }
  }

  /// A group's leaves are its rails, in the order of the hosts' ports that they take. Those that
  /// no switch joins are planes. What the sheet says of either comes first.
  void findRails() {
    std::map<Index, std::vector<std::uint64_t>> hostsOf;
    std::map<Index, Tally<std::string_view>> portsOf;
    JoinedSets networks(nodes_.size());
    for (const auto& cable : design_.cables) {
      if (lower(cable).isSwitch()) networks.join(at(cable.lower), at(cable.upper));
      if (!joinsHostToLeaf(cable)) continue;
      hostsOf[at(cable.upper)].push_back(at(cable.lower));
      portsOf[at(cable.upper)].add(cable.lower.port);
    }
    int group = 0;
    for (auto& leaves : inference::alike(hostsOf)) {
      std::ranges::stable_sort(leaves, naturalLess,
                               [&](Index leaf) { return portsOf[leaf].leaders().front(); });
      std::map<Index, int> planes;
      std::map<int, int> rails;
      ++group;
      for (const Index leaf : leaves) {
        Node& node = nodes_[leaf];
        node.leafGroup = group;
        node.plane = design_.tiers == 1 ? 1 : numberIn(planes, networks.rootOf(leaf));
        node.rail = ++rails[node.plane];
      }
    }
    adoptStatedRails();
    std::map<Index, int> planeOf;
    for (Index node = 0; node < nodes_.size(); ++node) {
      if (nodes_[node].plane > 0) planeOf.try_emplace(networks.rootOf(node), nodes_[node].plane);
    }
    for (Index node = 0; node < nodes_.size(); ++node) {
      Node& own = nodes_[node];
      if (own.isSwitch() && own.plane == 0) own.plane = planeOf[networks.rootOf(node)];
      design_.rails = std::max(design_.rails, own.rail);
      design_.planes = std::max(design_.planes, own.plane);
    }
  }

  void findPods() {
    JoinedSets pods(nodes_.size());
    std::map<int, Index> firstOfGroup;
    for (Index node = 0; node < nodes_.size(); ++node) {
      const int group = nodes_[node].leafGroup;
      if (group > 0) pods.join(node, firstOfGroup.try_emplace(group, node).first->second);
    }
    for (const auto& cable : design_.cables) {
      if (joinsLeafToSpine(cable)) pods.join(at(cable.lower), at(cable.upper));
    }
    std::map<Index, int> numbers;
    for (const auto tier : {fabric::Tier::Leaf, fabric::Tier::Spine}) {
      for (Index node = 0; node < nodes_.size(); ++node) {
        if (nodes_[node].tier == tier) nodes_[node].pod = numberIn(numbers, pods.rootOf(node));
      }
    }
  }

  /// Hosts take after most of their leaves, a spine below cores after all of its, and cables after
  /// their switches.
  void spread() {
    std::map<Index, Tally<std::pair<int, int>>> homes;
    std::map<Index, std::set<int>> railsOf;
    for (const auto& cable : design_.cables) {
      const Node& above = upper(cable);
      if (joinsHostToLeaf(cable)) homes[at(cable.lower)].add({above.leafGroup, above.pod});
      if (joinsLeafToSpine(cable) && lower(cable).rail > 0 && design_.tiers == 3) {
        railsOf[at(cable.upper)].insert(lower(cable).rail);
      }
    }
    for (const auto& [host, votes] : homes) {
      std::tie(nodes_[host].leafGroup, nodes_[host].pod) = votes.leaders().front();
    }
    for (const auto& [spine, rails] : railsOf) {
      if (rails.size() == 1) nodes_[spine].rail = *rails.begin();
    }
    for (auto& cable : design_.cables) {
      const Node& own = lower(cable).isSwitch() ? lower(cable) : upper(cable);
      if (cable.rail == 0) cable.rail = own.rail;
      if (cable.plane == 0) cable.plane = own.plane;
    }
  }

  /// Hosts route by rail, so addresses are kept only if each rail has a prefix to itself.
  void findPrefixes() {
    bool sound = true;
    for (auto& cable : design_.cables) {
      if (lower(cable).isSwitch()) cable.hostAddress = 0;
      sound = sound && cable.hostAddress % 2 == 0;
    }
    const int rail = prefixAround([](const Cable& one) { return std::pair(one.plane, one.rail); });
    const int plane = prefixAround([](const Cable& one) { return std::pair(one.plane, 0); });
    if (sound && rail > 0 && plane > 0) {
      design_.railPrefixLength = rail;
      design_.planePrefixLength = plane;
    } else {
      for (auto& cable : design_.cables) cable.hostAddress = 0;
    }
  }

 private:
  static Index at(const fabric::End& end) { return Index(end.node); }
  const Node& lower(const Cable& cable) const { return nodes_[at(cable.lower)]; }
  const Node& upper(const Cable& cable) const { return nodes_[at(cable.upper)]; }

  bool joinsHostToLeaf(const Cable& cable) const {
    return !lower(cable).isSwitch() && upper(cable).tier == fabric::Tier::Leaf;
  }
  bool joinsLeafToSpine(const Cable& cable) const {
    return lower(cable).tier == fabric::Tier::Leaf && upper(cable).tier == fabric::Tier::Spine;
  }

  template <typename Visit>
  void eachWay(const Visit& visit) const {
    for (const auto& cable : design_.cables) {
      if (!lower(cable).isSwitch() || !upper(cable).isSwitch()) continue;
      visit(cable.lower, cable.upper);
      visit(cable.upper, cable.lower);
    }
  }

  /// 1 for each leaf, else 0. A spine may have a few hosts, and a spare leaf none. In a plan with
  /// no hosts, cables are taken to start below.
  std::vector<int> leafLevels() const {
    std::vector<int> hosts(nodes_.size());
    std::vector<int> levels(nodes_.size(), 1);
    for (const auto& cable : design_.cables) {
      if (!lower(cable).isSwitch()) ++hosts[at(cable.upper)];
      if (!upper(cable).isSwitch()) ++hosts[at(cable.lower)];
      levels[at(cable.upper)] = 0;
    }
    if (std::ranges::count(hosts, 0) == std::ssize(hosts)) return levels;

    std::vector<int> balance(nodes_.size());
    eachWay([&](const fabric::End& own, const fabric::End& peer) {
      balance[at(own)] += hosts[at(peer)] > 2 * hosts[at(own)] ? 1 : -1;
    });
    for (Index node = 0; node < nodes_.size(); ++node) {
      levels[node] = hosts[node] > 0 && balance[node] <= 0 ? 1 : 0;
    }
    std::set<std::pair<std::string_view, int>> uplinks;
    eachWay([&](const fabric::End& own, const fabric::End& peer) {
      if (levels[at(own)] == 1) uplinks.emplace(own.port, peer.node);
    });
    std::ranges::fill(balance, 0);
    eachWay([&](const fabric::End& own, const fabric::End& peer) {
      balance[at(own)] += uplinks.contains({own.port, peer.node}) ? 1 : -1;
    });
    for (Index node = 0; node < nodes_.size(); ++node) {
      if (balance[node] > 0) levels[node] = 1;
    }
    return levels;
  }

  void adoptStatedRails() {
    for (const auto& cable : design_.cables) {
      if (!joinsHostToLeaf(cable) && !joinsLeafToSpine(cable)) continue;
      Node& leaf = nodes_[at(lower(cable).isSwitch() ? cable.lower : cable.upper)];
      if (cable.rail > 0) leaf.rail = cable.rail;
      if (cable.plane > 0) leaf.plane = cable.plane;
    }
  }

  /// The longest that holds the addresses of each key. 0 if it does not keep the keys apart.
  template <typename KeyOf>
  int prefixAround(const KeyOf& keyOf) const {
    constexpr int kLinkPrefix = 31;
    std::map<std::pair<int, int>, Ipv4> first;
    int length = kLinkPrefix;
    for (const auto& cable : design_.cables) {
      if (cable.hostAddress == 0) continue;
      const Ipv4 other = first.try_emplace(keyOf(cable), cable.hostAddress).first->second;
      length = std::min(length, std::countl_zero(other ^ cable.hostAddress));
    }
    if (first.empty() || length == 0) return 0;
    std::set<Ipv4> prefixes;
    for (const auto& [key, address] : first) prefixes.insert(subnetAround(address, length).first);
    return prefixes.size() == first.size() ? length : 0;
  }

  fabric::Design& design_;
  std::vector<Node>& nodes_;
};

}  // namespace

void findStructure(fabric::Design& design, const std::vector<bool>& tiered) {
  Structure structure(design);
  structure.findTiers(tiered);
  structure.findRails();
  structure.findPods();
  structure.spread();
  structure.findPrefixes();
}

}  // namespace rackform::cabling::plans
