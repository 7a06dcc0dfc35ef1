#include "engine/domain/cabling/compare_match.hpp"

#include <algorithm>
#include <map>
#include <unordered_set>

namespace rackform::cabling::comparing {
namespace {

/// Each round reaches one tier further, so this crosses any fat tree twice.
constexpr int kRoundsOfVoting = 8;

/// From the firmest evidence to the weakest: GUIDs and MACs, names, neighbours, and last the place.
/// Sides 2n and 2n + 1 are the ends of the nth link.
class Matcher {
 public:
  Matcher(Layout& layout, const Seen& seen, const Identities& identities)
      : layout_(layout),
        seen_(seen),
        identities_(identities),
        sides_(seen.links.size() * 2),
        switches_(seen.nodes.size(), kNone) {
    for (const auto& guest : identities.guests) guests_.insert(shortName(guest));
    for (const auto& [guid, known] : identities.byGuid) {
      const int host = layout.findNode(known.node);
      if (host != kNone && layout.namesPortsLike(host, known.port)) {
        withGuid_.insert(layout.portOf(host, known.port));
      }
    }
  }

  std::vector<Recognised> run() && {
    nameSwitches();
    eachOpenSide([&](int side) { identify(side); });
    dropRivalClaims();
    for (int round = 0; round < kRoundsOfVoting && recogniseSwitches(); ++round) {
    }
    eachOpenSide([&](int side) {
      if (isSwitch(side)) settle(side, layout_.add(kNone, endAt(side).port));
    });
    eachOpenSide([&](int side) { assume(side, layout_.mate(at(side ^ 1).port)); });
    eachOpenSide([&](int side) { placeOnItsHost(side); });
    eachOpenSide([&](int side) { assumeSwapped(side); });
    eachOpenSide([&](int side) { settle(side, layout_.add(at(side).host, portNameAt(side))); });
    for (int side = 0; side < std::ssize(sides_); side += 2) connect(side);
    return std::move(recognised_);
  }

 private:
  struct Side {
    int port = kNone;
    int host = kNone;  // It may be known where the port is not.
    bool proven = false;
    bool guest = false;
    bool foreign = false;  // It has a name of its own, which the design lacks.
  };

  Side& at(int side) { return sides_[static_cast<std::size_t>(side)]; }
  const SeenLink& linkAt(int side) const { return seen_.links[static_cast<std::size_t>(side / 2)]; }
  const SeenEnd& endAt(int side) const {
    return side % 2 == 0 ? linkAt(side).one : linkAt(side).other;
  }
  const SeenNode& shownAt(int side) const { return seen_.nodeAt(endAt(side)); }
  int& switchAt(int side) { return switches_[static_cast<std::size_t>(endAt(side).node)]; }
  bool onInfiniBand() const { return seen_.medium == fabric::Medium::InfiniBand; }

  bool isSwitch(int side) {
    return shownAt(side).kind == SeenNode::Kind::Switch && at(side).host == kNone &&
           !at(side).guest;
  }

  bool isInternal(int side) const {
    return shownAt(side).kind == SeenNode::Kind::Aggregation ||
           shownAt(side ^ 1).kind == SeenNode::Kind::Aggregation;
  }

  template <typename Action>
  void eachOpenSide(const Action& action) {
    for (int side = 0; side < std::ssize(sides_); ++side) {
      if (at(side).port == kNone && !isInternal(side)) action(side);
    }
  }

  /// An InfiniBand adapter's name stands for its first port only.
  bool isFirstPort(int side) const { return endAt(side).port.empty() || endAt(side).port == "1"; }

  std::string_view portNameAt(int side) const {
    if (onInfiniBand()) return isFirstPort(side) ? shownAt(side).adapter : std::string_view();
    const SeenEnd& end = endAt(side);
    return end.port.empty() || end.port == end.mac ? shownAt(side).adapter : end.port;
  }

  void settle(int side, int port) {
    at(side).port = port;
    sideOf_.try_emplace(port, side);
  }

  /// The chips of one box share its name, and differ in their descriptions. Two switches with the
  /// same description were given one name by mistake, so it tells nothing.
  void nameSwitches() {
    std::unordered_map<std::string_view, int> uses;
    for (const auto& shown : seen_.nodes) {
      if (shown.kind == SeenNode::Kind::Switch && shown.guid != 0) ++uses[shown.description];
    }
    for (std::size_t index = 0; index < seen_.nodes.size(); ++index) {
      const SeenNode& shown = seen_.nodes[index];
      // LLDP does not tell a switch from a host that routes.
      if (onInfiniBand() && shown.kind != SeenNode::Kind::Switch) continue;
      const int node = layout_.findNode(shown.name);
      if (node == kNone || !layout_.node(node).isSwitch() || uses[shown.description] > 1) continue;
      switches_[index] = node;
      taken_.insert(node);
    }
  }

  const NamedPort* knownAt(int side) const {
    const auto in = [](const auto& known, const auto& key) {
      const auto found = known.find(key);
      return found == known.end() ? nullptr : &found->second;
    };
    if (const auto* known = in(identities_.byMac, endAt(side).mac)) return known;
    if (const auto* known = in(identities_.byGuid, endAt(side).guid)) return known;
    return isFirstPort(side) ? in(identities_.byGuid, shownAt(side).guid) : nullptr;
  }

  int hostNamed(std::string_view name) const {
    const int node = layout_.findNode(name);
    return node == kNone || layout_.node(node).isSwitch() ? kNone : node;
  }

  /// The host has said which GUIDs that port has, and this side has another.
  bool isRefuted(int side, int port) {
    return !at(side).proven && withGuid_.contains(port) &&
           (endAt(side).guid != 0 || shownAt(side).guid != 0);
  }

  void identify(int side) {
    Side& own = at(side);
    const SeenNode& shown = shownAt(side);
    if (switchAt(side) != kNone) own.port = layout_.portOf(switchAt(side), endAt(side).port);
    if (own.port != kNone) return;
    const NamedPort* known = knownAt(side);
    if (known == nullptr && onInfiniBand() && shown.kind == SeenNode::Kind::Switch) return;
    const auto& name = known != nullptr ? known->node : shown.name;
    own.proven = known != nullptr;
    own.host = hostNamed(name);
    // Some plans name each adapter, by its whole description.
    if (own.host == kNone && !own.proven) own.host = hostNamed(shown.description);
    if (own.host == kNone) {
      own.guest = guests_.contains(shortName(name));
      own.foreign = !name.empty();
      return;
    }
    named_.insert(own.host);
    const bool told = known != nullptr && layout_.namesPortsLike(own.host, known->port);
    const std::string_view portName = told ? known->port : portNameAt(side);
    if (!layout_.namesPortsLike(own.host, portName)) return;
    own.port = layout_.portOf(own.host, portName);
    if (isRefuted(side, own.port)) own = {};
  }

  /// A cable with several planes is reported by each of them.
  bool isSameCable(int side, int rival) const {
    const SeenNode& one = shownAt(side ^ 1);
    const SeenNode& other = shownAt(rival ^ 1);
    return endAt(side ^ 1).port == endAt(rival ^ 1).port && !one.name.empty() &&
           one.name == other.name && one.description != other.description;
  }

  /// Hosts that were cloned from one image may all claim its name.
  void dropRivalClaims() {
    std::unordered_map<int, int> first;
    std::unordered_set<int> contested;
    for (int side = 0; side < std::ssize(sides_); ++side) {
      if (!layout_.onHost(at(side).port)) continue;
      const auto [claim, fresh] = first.try_emplace(at(side).port, side);
      if (!fresh && !isSameCable(side, claim->second)) contested.insert(at(side).port);
    }
    for (int side = 0; side < std::ssize(sides_); ++side) {
      Side& own = at(side);
      if (contested.contains(own.port)) {
        own.port = kNone;
        if (!own.proven) own.host = kNone;
      }
      if (own.port != kNone) settle(side, own.port);
    }
  }

  /// Each neighbour that is known votes for the switch that the design connects it to.
  bool recogniseSwitches() {
    struct Tally {
      int votes = 0;
      bool samePort = false;
    };
    std::map<int, std::map<int, Tally>> ballots;  // By the seen node, and then by the design's.
    eachOpenSide([&](int side) {
      const int meant = layout_.mate(at(side ^ 1).port);
      if (!isSwitch(side) || meant == kNone || layout_.onHost(meant)) return;
      Tally& tally = ballots[endAt(side).node][layout_[meant].node];
      ++tally.votes;
      tally.samePort = tally.samePort || layout_[meant].name == endAt(side).port;
    });
    std::map<int, std::pair<int, int>> winners;  // By the design's node: votes, and the seen one.
    for (const auto& [shown, tallies] : ballots) {
      int cast = 0;
      for (const auto& [node, tally] : tallies) cast += tally.votes;
      for (const auto& [node, tally] : tallies) {
        if (tally.votes * 2 > cast && (tally.votes > 1 || tally.samePort) &&
            !taken_.contains(node)) {
          winners[node] = std::max(winners[node], std::pair(tally.votes, shown));
        }
      }
    }
    for (const auto& [node, winner] : winners) {
      const auto shown = static_cast<std::size_t>(winner.second);
      switches_[shown] = node;
      taken_.insert(node);
      recognised_.push_back({&seen_.nodes[shown], node});
    }
    eachOpenSide([&](int side) {
      if (switchAt(side) != kNone) settle(side, layout_.portOf(switchAt(side), endAt(side).port));
    });
    return !winners.empty();
  }

  /// Takes an adapter for that port of a host, unless something speaks against it.
  void assume(int side, int port) {
    if (!layout_.isDesigned(port) || !layout_.onHost(port)) return;
    const auto holder = sideOf_.find(port);
    if (holder != sideOf_.end() && !isSameCable(side, holder->second)) return;
    const Side& own = at(side);
    const int host = layout_[port].node;
    const bool another = own.host != kNone ? own.host != host
                                           : own.guest || own.proven || isRefuted(side, port) ||
                                                 (own.foreign && named_.contains(host));
    if (another) return;
    layout_[port].assumed = own.host == kNone || layout_.portsOf(host).size() > 1;
    settle(side, port);
  }

  /// A port of a known host is one that has not been seen, and first one meant for this switch.
  void placeOnItsHost(int side) {
    if (at(side).host == kNone) return;
    const int facing = at(side ^ 1).port;
    for (const bool anySwitch : {false, true}) {
      for (const int port : layout_.portsOf(at(side).host)) {
        const bool near =
            facing != kNone && layout_[layout_.mate(port)].node == layout_[facing].node;
        if (at(side).port == kNone && (near || anySwitch)) assume(side, port);
      }
    }
  }

  /// An unnamed adapter, in the place of one that is itself in an unseen port's place.
  void assumeSwapped(int side) {
    const auto displaced = sideOf_.find(layout_.mate(at(side ^ 1).port));
    if (displaced != sideOf_.end()) assume(side, layout_.mate(at(displaced->second ^ 1).port));
  }

  void connect(int first) {
    if (isInternal(first)) return;
    const SeenLink& link = linkAt(first);
    if (layout_[at(first).port].peer == at(first + 1).port) {
      layout_[at(first).port].gbps += link.gbps;
      layout_[at(first + 1).port].gbps += link.gbps;
      return;
    }
    // Dumps from different days may disagree about a port, and each link is still accounted for.
    for (const int side : {first, first + 1}) {
      const Port port = layout_[at(side).port];
      if (port.link != nullptr) at(side).port = layout_.add(port.node, port.name);
      layout_[at(side).port].link = &link;
    }
    for (const int side : {first, first + 1}) {
      Port& port = layout_[at(side).port];
      port.peer = at(side ^ 1).port;
      port.gbps = link.gbps;
      port.shown = &shownAt(side);
      port.guest = at(side).guest;
    }
  }

  Layout& layout_;
  const Seen& seen_;
  const Identities& identities_;
  std::vector<Side> sides_;
  std::vector<int> switches_;            // By seen node, the design's.
  std::unordered_map<int, int> sideOf_;  // By port.
  std::unordered_set<int> taken_;        // The design's switches that have been found.
  std::unordered_set<int> named_;        // Its hosts that some adapter is known to be on.
  std::unordered_set<int> withGuid_;     // Its ports whose GUIDs are known.
  std::unordered_set<std::string> guests_;
  std::vector<Recognised> recognised_;
};

}  // namespace

std::vector<Recognised> plugIn(Layout& layout, const Seen& seen, const Identities& identities) {
  return Matcher(layout, seen, identities).run();
}

}  // namespace rackform::cabling::comparing
