#include "engine/domain/cabling/compare.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "engine/base/names.hpp"
#include "engine/base/text.hpp"
#include "engine/domain/cabling/compare_bandwidth.hpp"
#include "engine/domain/cabling/compare_match.hpp"
#include "engine/domain/cabling/compare_words.hpp"

namespace rackform::cabling {
namespace comparing {
namespace {

bool isListedFirst(const Problem& one, const Problem& other) {
  const auto absent = [](const Problem& any) { return any.kind == Problem::Kind::AbsentSwitch; };
  if (absent(one) != absent(other)) return absent(one);
  const NamedPort& left = one.ports.front();
  const NamedPort& right = other.ports.front();
  return left.node == right.node ? naturalLess(left.port, right.port)
                                 : naturalLess(left.node, right.node);
}

/// Each stray link is explained by one cable of the design at most, and each cable by one link.
/// The links that are left over are unexpected, and the cables missing.
class Inspection {
 public:
  Inspection(const Layout& layout, const Seen& seen, const Focus& focus)
      : layout_(layout),
        focus_(focus),
        words_(layout, seen.medium),
        nodes_(layout.design().nodes.size(), {.asked = seen.asked.empty()}),
        anchors_(layout.design().cables.size(), kNone),
        lost_(layout.design().cables.size()),
        explained_(static_cast<std::size_t>(layout.size())) {
    for (const auto& name : seen.asked) {
      if (const int node = layout.findNode(name); node != kNone) stateOf(node).asked = true;
    }
    for (int port = 0; port < layout.size(); ++port) {
      if (layout[port].peer != kNone && layout[port].node != kNone) stateAt(port).linked = true;
    }
    if (seen.medium == fabric::Medium::InfiniBand) passOverOtherPlanes();
    result_.unrelated = !seen.links.empty();
    for (int port = 0; port < layout.designedPorts(); ++port) {
      if (layout[port].peer != kNone) result_.unrelated = false;
    }
  }

  Comparison run(const std::vector<Recognised>& recognised) && {
    findAbsentSwitches();
    for (int lower = 0; lower < layout_.designedPorts(); lower += 2) {
      if (layout_[lower].peer == lower + 1) explain(lower);
    }
    findSwaps();
    findMoves();
    passOverUnplannedSort();
    findUnexpected();
    findDarkHosts();
    weighCables();
    result_.starvedHosts = starvedHosts(layout_.design(), lost_);
    remarkOn(recognised);
    std::ranges::stable_sort(result_.problems, isListedFirst);
    return std::move(result_);
  }

 private:
  struct NodeState {
    bool asked = false;
    bool linked = false;
    bool reported = false;  // As a whole, which stands for each of its cables.
  };

  NodeState& stateOf(int node) { return nodes_[static_cast<std::size_t>(node)]; }
  NodeState& stateAt(int port) { return stateOf(layout_[port].node); }
  /// The port of a designed cable whose link is taken to be that cable.
  int& anchorOf(int port) { return anchors_[static_cast<std::size_t>(port / 2)]; }

  bool isExpected(int port) const {
    return layout_.isDesigned(port) &&
           layout_.design().presenceOf(layout_.cableAt(port)) == fabric::Presence::Expected;
  }
  bool isVisible(int port) { return stateAt(port).asked || stateAt(port ^ 1).asked; }
  bool isSpokenFor(int port) { return stateAt(port).reported || stateAt(port ^ 1).reported; }
  bool isStray(int port) const {
    return layout_[port].peer != kNone && !explained_[static_cast<std::size_t>(port)];
  }

  void explain(int anchor) {
    anchorOf(anchor) = anchor;
    explained_[static_cast<std::size_t>(anchor)] = true;
    explained_[static_cast<std::size_t>(layout_[anchor].peer)] = true;
  }

  void markLost(int port) { lost_[static_cast<std::size_t>(port / 2)] = true; }

  void report(Problem problem) {
    if (focus_.covers(problem)) result_.problems.push_back(std::move(problem));
  }

  /// Each plane is a subnet of its own, which a dump or a manager of another does not see.
  void passOverOtherPlanes() {
    std::set<int> shown;
    for (int node = 0; node < std::ssize(nodes_); ++node) {
      const fabric::Node& own = layout_.node(node);
      if (own.isSwitch() && stateOf(node).linked) shown.insert(own.plane);
    }
    if (shown.empty() || shown.contains(0)) return;
    for (int node = 0; node < std::ssize(nodes_); ++node) {
      const fabric::Node& own = layout_.node(node);
      // A host's cables are seen from its leaves.
      if (!own.isSwitch() || (own.plane != 0 && !shown.contains(own.plane))) {
        stateOf(node).asked = false;
      }
    }
  }

  void findAbsentSwitches() {
    for (int node = 0; node < std::ssize(nodes_); ++node) {
      if (!layout_.node(node).isSwitch() || stateOf(node).linked) continue;
      const auto down = std::ranges::count_if(
          layout_.portsOf(node), [&](int port) { return isExpected(port) && isVisible(port); });
      // One dead cable says nothing of a switch that was not asked.
      if (down < (stateOf(node).asked ? 1 : 2)) continue;
      stateOf(node).reported = true;
      report(words_.absentSwitch(node, static_cast<int>(down)));
    }
  }

  /// A swap can be undone at either end, and is easiest where both ports are on one device.
  void findSwaps() {
    for (int lower = 0; lower < layout_.designedPorts(); lower += 2) {
      const int upper = lower + 1;
      if (!isExpected(lower) || !isStray(lower) || !isStray(upper)) continue;
      const int reached = layout_[lower].peer;
      const int other = layout_[upper].peer;
      if (layout_.mate(reached) != other) continue;
      const bool below = layout_[lower].node == layout_[other].node &&
                         layout_[upper].node != layout_[reached].node;
      report(below ? words_.swap(lower, other) : words_.swap(upper, reached));
      explain(lower);
      explain(other);
    }
  }

  /// Moves within one device come first, and then those that leave the lower end where it is.
  void findMoves() {
    const auto tryAll = [&](const auto& suits) {
      for (int anchor = 0; anchor < layout_.designedPorts(); ++anchor) {
        if (!isStray(anchor) || !isExpected(anchor) || anchorOf(anchor) != kNone) continue;
        const Port& from = layout_[layout_[anchor].peer];
        if (!suits(anchor, from) || (from.node == kNone && isSpokenFor(anchor))) continue;
        report(words_.move(anchor));
        markLost(anchor);
        explain(anchor);
      }
    };
    tryAll([&](int anchor, const Port& from) { return from.node == layout_[anchor ^ 1].node; });
    tryAll([](int anchor, const Port& /*from*/) { return anchor % 2 == 0; });
    tryAll([](int /*anchor*/, const Port& /*from*/) { return true; });
  }

  bool onStrangeSwitch(int port) const {
    const Port& own = layout_[port];
    return own.node == kNone && !own.guest && own.shown->kind == SeenNode::Kind::Switch;
  }

  bool isLeftAlone(int port) const {
    const int node = layout_[port].node;
    return node != kNone && layout_.node(node).presence != fabric::Presence::Expected;
  }

  /// A plan may list only the hosts' cables, or only those between switches.
  void passOverUnplannedSort() {
    const auto& cables = layout_.design().cables;
    const auto ofHosts = std::ranges::count_if(cables, [&](const auto& cable) {
      return !layout_.design().nodeAt(cable.lower).isSwitch();
    });
    if (ofHosts != 0 && ofHosts != std::ssize(cables)) return;
    const auto onSwitch = [&](int port) {
      return layout_[port].node == kNone ? onStrangeSwitch(port) : !layout_.onHost(port);
    };
    std::size_t passed = 0;
    for (int port = layout_.designedPorts(); port < layout_.size(); ++port) {
      const int peer = layout_[port].peer;
      if (!isStray(port) || layout_.isDesigned(peer)) continue;
      if ((onSwitch(port) && onSwitch(peer)) != (ofHosts != 0)) continue;
      explained_[static_cast<std::size_t>(port)] = true;
      explained_[static_cast<std::size_t>(peer)] = true;
      ++passed;
    }
    if (passed == 0) return;
    result_.remarks.push_back(fmt::format("Not checked: {} {}, since the design lists none.",
                                          counted(passed, "cable"),
                                          ofHosts != 0 ? "between switches" : "to hosts"));
  }

  void findUnexpected() {
    std::map<const SeenNode*, std::vector<int>> strangers;
    for (int port = 0; port < layout_.size(); ++port) {
      const int peer = layout_[port].peer;
      if (!isStray(port) || isLeftAlone(peer)) continue;
      if (onStrangeSwitch(port)) strangers[layout_[port].shown].push_back(port);
    }
    for (const auto& [shown, ports] : strangers) report(words_.strangeSwitch(ports));
    for (int port = 0; port < layout_.size(); ++port) {
      const int peer = layout_[port].peer;
      if (!isStray(port) || layout_[port].node == kNone || onStrangeSwitch(peer)) continue;
      if (layout_[peer].node != kNone && peer < port) continue;
      const bool inTheWay = isExpected(port) || isExpected(peer);
      if (!inTheWay && (isLeftAlone(port) || isLeftAlone(peer))) continue;
      if (!inTheWay && layout_[peer].guest) {
        guests_.insert(printable(layout_[peer].shown->name));
      } else {
        report(words_.unexpected(port));
      }
    }
  }

  /// A host that is off is one problem, and so is a rack.
  void findDarkHosts() {
    std::map<std::string_view, std::vector<int>> darkByRack;
    std::set<std::string_view> lit;
    for (int node = 0; node < std::ssize(nodes_); ++node) {
      const fabric::Node& host = layout_.node(node);
      if (host.isSwitch()) continue;
      const auto down = std::ranges::count_if(layout_.portsOf(node), [&](int port) {
        return isExpected(port) && isVisible(port) && !isSpokenFor(port) && anchorOf(port) == kNone;
      });
      if (stateOf(node).linked) lit.insert(host.rack);
      if (stateOf(node).linked || down < 2) continue;
      stateOf(node).reported = true;
      if (focus_.has(host.name)) darkByRack[host.rack].push_back(node);
    }
    for (const auto& [rack, hosts] : darkByRack) {
      if (!rack.empty() && !lit.contains(rack)) {
        report(words_.darkHosts(hosts));
        continue;
      }
      for (const int host : hosts) report(words_.darkHosts({host}));
    }
  }

  bool isInFocus(int lower) const {
    const auto& one = layout_.node(layout_[lower].node).name;
    const auto& other = layout_.node(layout_[lower + 1].node).name;
    return (focus_.has(one) || focus_.has(other)) && !focus_.excluded.contains(one) &&
           !focus_.excluded.contains(other);
  }

  void weighCables() {
    const Speeds speeds(layout_);
    std::set<int> unverified;
    std::set<int> unseen;
    for (int lower = 0; lower < layout_.designedPorts(); lower += 2) {
      if (!isExpected(lower)) continue;
      const int anchor = anchorOf(lower);
      const auto slow = anchor == kNone ? std::nullopt : speeds.shortfallAt(anchor);
      const bool unexplained = anchor == kNone && !isSpokenFor(lower);
      if (slow) report(words_.slow(anchor, *slow));
      if (unexplained && isVisible(lower)) report(words_.missing(lower));
      if (slow || (anchor == kNone && (isVisible(lower) || isSpokenFor(lower)))) markLost(lower);
      if (!isInFocus(lower)) {
        result_.partial = true;
        continue;
      }
      ++result_.cables;
      if (unexplained && !isVisible(lower)) {
        ++result_.unseen;
        unseen.insert({layout_[lower].node, layout_[lower + 1].node});
      }
      if (slow || layout_[lower].peer != lower + 1) continue;
      ++result_.sound;
      if (layout_[lower].gbps == 0) ++result_.unmeasured;
      if (!layout_[lower].assumed) continue;
      ++result_.unverified;
      unverified.insert(layout_[lower].node);
    }
    for (const int host : unverified) result_.unverifiedHosts.push_back(layout_.node(host).name);
    for (const int node : unseen) {
      const fabric::Node& own = layout_.node(node);
      (own.isSwitch() ? result_.unseenSwitches : result_.unseenHosts).push_back(own.name);
      if (!own.isSwitch() && stateOf(node).linked) result_.linkedUnseenHosts.insert(own.name);
    }
  }

  void remarkOn(const std::vector<Recognised>& recognised) {
    std::vector<std::string> names;
    for (const auto& [shown, node] : recognised) {
      const fabric::Node& own = layout_.node(node);
      if (own.presence != fabric::Presence::Expected || !focus_.has(own.name)) continue;
      if (shown->name.empty()) {
        names.push_back(own.name);
        continue;
      }
      result_.remarks.push_back(fmt::format("The switch {} is cabled as {}, and is taken for it.",
                                            shownText(*shown), own.name));
    }
    if (!names.empty()) {
      result_.remarks.push_back(fmt::format("Unnamed, and known by their neighbours: {}.",
                                            joined(foldNames(names), ",")));
    }
    if (!guests_.empty() && !focus_.selected) {
      result_.remarks.push_back(
          fmt::format("Not in the design, and on free ports: {}.",
                      joined(foldNames({guests_.begin(), guests_.end()}), ",")));
    }
  }

  const Layout& layout_;
  const Focus& focus_;
  Instructions words_;
  std::vector<NodeState> nodes_;
  std::vector<int> anchors_;     // By cable.
  std::vector<bool> lost_;       // By cable: its bandwidth is not to be counted on.
  std::vector<bool> explained_;  // By port.
  std::set<std::string> guests_;
  Comparison result_;
};

}  // namespace
}  // namespace comparing

bool Focus::has(const std::string& node) const {
  return (!selected || selected->contains(node)) && !excluded.contains(node);
}

bool Focus::covers(const Problem& problem) const {
  const auto& hosts = problem.hosts;
  const auto isExcluded = [&](const std::string& node) { return excluded.contains(node); };
  const auto& ports = problem.ports;
  const auto isOnItsHost = [&](std::size_t at) {
    return at < ports.size() && std::ranges::count(hosts, ports[at].node) != 0;
  };
  // The second port is where a cable belongs, wherever it has strayed to.
  if (!ports.empty() && isExcluded(ports.front().node) && !isOnItsHost(0) && !isOnItsHost(1)) {
    return false;
  }
  if (std::ranges::any_of(hosts, [&](const auto& host) { return has(host); })) return true;
  if (!hosts.empty() && std::ranges::all_of(hosts, isExcluded)) return false;
  return !selected || std::ranges::any_of(ports, [&](const auto& port) { return has(port.node); });
}

Comparison compare(const fabric::Design& design, const Seen& seen, const Identities& identities,
                   const Focus& focus) {
  comparing::Layout layout(design);
  const auto recognised = comparing::plugIn(layout, seen, identities);
  return comparing::Inspection(layout, seen, focus).run(recognised);
}

}  // namespace rackform::cabling
