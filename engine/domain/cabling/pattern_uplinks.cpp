// Switches that share their upper switches reach each from the same ports, and each of them has
// the same ports on all of those.

#include <fmt/format.h>

#include <set>

#include "engine/base/text.hpp"
#include "engine/domain/cabling/pattern_graph.hpp"

namespace rackform::cabling::inference {
namespace {

/// Of two, neither outvotes the other.
constexpr std::size_t kFewestPeers = 3;

class UplinkSet {
 public:
  UplinkSet(const Graph& graph, const std::vector<Index>& members, Pattern& pattern)
      : graph_(graph),
        members_(members),
        pattern_(pattern),
        level_(graph.switches[members.front()].level),
        kin_(level_ == 1 ? "leaves" : "spines") {
    findUppers();
    findFarPorts();
  }

  std::size_t uplinks() const { return upperAt_.size(); }
  std::size_t uppers() const { return portsTo_.size(); }

  void check(std::map<Socket, Move>& moves) {
    checkGap();
    for (const Index node : members_) checkMember(node, moves);
  }

 private:
  bool leadsUp(const Plug& plug) const {
    return plug.adapter == nullptr && graph_.switches[plug.far.node].level == level_ + 1;
  }

  const std::string& nameOf(Index node) const { return graph_.switches[node].name; }

  void findUppers() {
    for (const Index node : members_) {
      for (const auto& [port, plug] : graph_.switches[node].plugs) {
        if (leadsUp(plug)) votes_[port].add(plug.far.node);
      }
    }
    for (const auto& [port, votes] : votes_) {
      if (2 * Index(votes.most()) <= members_.size()) continue;
      const Index upper = votes.leaders().front();
      upperAt_[port] = upper;
      nthAt_[port] = portsTo_[upper].size();
      portsTo_[upper].push_back(port);
    }
  }

  /// Where a member's first, second... cable to each upper switch arrives, if most keep to that.
  void findFarPorts() {
    constexpr double kUsual = 0.8;
    if (uppers() < kFewestPeers) return;
    std::map<std::pair<Index, Index>, Tally<Index>> votes;
    for (const Index node : members_) {
      for (const auto& [port, upper] : upperAt_) {
        const Plug* plug = graph_.plugAt({node, port});
        if (plug == nullptr || !leadsUp(*plug) || plug->far.node != upper) continue;
        votes[{node, nthAt_[port]}].add(plug->far.port);
      }
    }
    int keeping = 0;
    int all = 0;
    for (const auto& [key, tally] : votes) {
      all += tally.total();
      if (tally.most() < 2 || !tally.majority()) continue;
      keeping += tally.most();
      farPorts_[key] = *tally.majority();
    }
    if (keeping < kUsual * all) farPorts_.clear();
  }

  std::optional<Socket> farEndFor(Socket near) const {
    const auto found = farPorts_.find({near.node, nthAt_.at(near.port)});
    if (found == farPorts_.end()) return std::nullopt;
    return Socket{upperAt_.at(near.port), found->second};
  }

  bool reachesItsUpper(Socket near) const {
    const Plug* plug = graph_.plugAt(near);
    const auto upper = upperAt_.find(near.port);
    return plug != nullptr && upper != upperAt_.end() && leadsUp(*plug) &&
           plug->far.node == upper->second;
  }

  /// The member's port that lacks a cable such as this one.
  std::optional<Index> homeOf(Index node, const Plug& plug, const std::set<Index>& taken) const {
    const auto ports = portsTo_.find(plug.far.node);
    if (ports == portsTo_.end()) return std::nullopt;
    for (const Index port : ports->second) {
      if (taken.contains(port) || reachesItsUpper({node, port})) continue;
      if (farEndFor({node, port}).value_or(plug.far) == plug.far) return port;
    }
    return std::nullopt;
  }

  void checkMember(Index node, std::map<Socket, Move>& moves) {
    std::set<Index> filled;  // By the moves.
    std::vector<Index> extra;
    for (const auto& [port, plug] : graph_.switches[node].plugs) {
      const Socket near{node, port};
      if (plug.adapter != nullptr) continue;
      if (graph_.switches[plug.far.node].level == level_) reportSideways(near, plug.far);
      if (!leadsUp(plug)) continue;
      if (reachesItsUpper(near)) {
        checkFarPort(near, plug.far, moves);
      } else if (const auto home = homeOf(node, plug, filled)) {
        filled.insert(*home);
        moves[near] = {.to = {node, *home}, .why = usualUpper(*home)};
      } else if (upperAt_.contains(port)) {
        redirect(near, plug.far, moves);
      } else if (votes_[port].total() == 1) {
        extra.push_back(port);
      }
    }
    if (!extra.empty()) {
      report(Problem::Kind::OffPattern, node, extra,
             fmt::format("check what is in {}: the other {} have no uplink there",
                         graph_.text(node, extra), kin_));
    }
    reportMissing(node, filled);
  }

  std::string usualUpper(Index port) const {
    return fmt::format("the other {} reach {} from port {}", kin_, nameOf(upperAt_.at(port)),
                       graph_.ports[port]);
  }

  void redirect(Socket near, Socket far, std::map<Socket, Move>& moves) {
    if (const auto to = farEndFor(near)) {
      moves[far] = {
          .to = *to,
          .why = fmt::format("one is from {}, and {}", graph_.text(near), usualUpper(near.port))};
      return;
    }
    report(Problem::Kind::OffPattern, near.node, {near.port},
           fmt::format("move the far end of the cable in {} from {} to {}: {}", graph_.text(near),
                       graph_.text(far), nameOf(upperAt_.at(near.port)), usualUpper(near.port)));
  }

  void checkFarPort(Socket near, Socket far, std::map<Socket, Move>& moves) const {
    const auto to = farEndFor(near);
    if (!to || *to == far) return;
    const Plug* there = graph_.plugAt(*to);
    if (there != nullptr && there->adapter == nullptr && there->far.node == near.node &&
        reachesItsUpper(there->far) && farEndFor(there->far) == far) {
      moves[near] = {.to = there->far,
                     .why = fmt::format("they cross on the way to {}, which costs no bandwidth",
                                        nameOf(far.node))};
      return;
    }
    moves[far] = {.to = *to,
                  .why = fmt::format("{} has port {} on its other {}", nameOf(near.node),
                                     graph_.ports[to->port], level_ == 1 ? "spines" : "cores")};
  }

  /// Unless most have such a cable there, as pairs of front-end leaves do.
  void reportSideways(Socket near, Socket far) {
    const auto same = std::ranges::count_if(members_, [&](Index node) {
      const Plug* plug = graph_.plugAt({node, near.port});
      return plug != nullptr && plug->adapter == nullptr &&
             graph_.switches[plug->far.node].level == level_;
    });
    if (far < near || 2 * Index(same) > members_.size()) return;
    pattern_.problems.push_back(
        {.kind = Problem::Kind::OffPattern,
         .detail = fmt::format("take out the cable between {} and {}: other {} are not joined",
                               graph_.text(near), graph_.text(far), kin_),
         .ports = {graph_.named(near), graph_.named(far)}});
  }

  /// Those to one switch together: they often share a transceiver.
  void reportMissing(Index node, const std::set<Index>& filled) {
    std::map<Index, std::vector<Index>> byUpper;
    std::vector<Index> all;
    for (const auto& [port, upper] : upperAt_) {
      if (graph_.plugAt({node, port}) != nullptr || filled.contains(port)) continue;
      byUpper[upper].push_back(port);
      all.push_back(port);
    }
    if (2 * all.size() > uplinks()) {
      report(Problem::Kind::Missing, node, all,
             fmt::format("connect {}: it has only {} of the {} uplinks of the other {}",
                         graph_.text(node, all), uplinks() - all.size(), uplinks(), kin_));
      return;
    }
    for (const auto& [upper, ports] : byUpper) {
      std::vector<Index> far;
      for (const Index port : ports) {
        const auto end = farEndFor({node, port});
        if (end && graph_.plugAt(*end) == nullptr) far.push_back(end->port);
      }
      report(
          Problem::Kind::Missing, node, ports,
          fmt::format("connect {} to {}, as on the other {}", graph_.text(node, ports),
                      far.size() == ports.size() ? graph_.text(upper, far) : nameOf(upper), kin_));
    }
  }

  /// An absent upper switch leaves a hole of its own width in every member's run of uplinks.
  void checkGap() {
    std::vector<Index> ports;
    ports.reserve(upperAt_.size());
    for (const auto& [port, upper] : upperAt_) ports.push_back(port);
    auto positions = graph_.positionsOf(ports);
    if (uppers() < kFewestPeers || positions.size() != ports.size()) return;
    int width = 1;
    while (upperAt_[ports[Index(width)]] == upperAt_[ports[0]]) ++width;
    std::set<std::pair<Index, Index>> between;
    Index first = 0;
    for (Index at = 1; at < ports.size(); ++at) {
      const int hole = positions[ports[at]] - positions[ports[at - 1]] - 1;
      if (hole == 0) continue;
      if (hole != width) return;
      between.emplace(upperAt_[ports[at - 1]], upperAt_[ports[at]]);
      if (first == 0) first = at;
    }
    if (between.size() != 1) return;
    // A hole is by design if the switches on its two sides are numbered with none.
    NumberedName name(nameOf(between.begin()->first));
    const NumberedName next(nameOf(between.begin()->second));
    if (name.last() < 0 || next.last() != name.last() + 2) return;
    name.numbers.back() = fmt::format("{:0{}}", name.last() + 1, name.numbers.back().size());
    const bool named = name.stem() == next.stem();
    const std::string absent = named ? name.text()
                                     : fmt::format("the switch between {} and {}",
                                                   nameOf(between.begin()->first), next.text());
    pattern_.problems.push_back(
        {.kind = Problem::Kind::AbsentSwitch,
         .detail = fmt::format("check the power and cables of {}: it is absent, and {} {} have "
                               "nothing between ports {} and {}",
                               absent, members_.size(), kin_, graph_.ports[ports[first - 1]],
                               graph_.ports[ports[first]]),
         .ports = {{named ? absent : next.text(), ""}}});
  }

  void report(Problem::Kind kind, Index node, const std::vector<Index>& ports, std::string detail) {
    Problem problem{.kind = kind, .detail = std::move(detail)};
    for (const Index port : ports) problem.ports.push_back(graph_.named({node, port}));
    pattern_.problems.push_back(std::move(problem));
  }

  const Graph& graph_;
  const std::vector<Index>& members_;
  Pattern& pattern_;
  int level_;
  const char* kin_;
  std::map<Index, Tally<Index>> votes_;  // By port, for the upper switch.
  std::map<Index, Index> upperAt_;
  std::map<Index, Index> nthAt_;  // Of the ports to that switch.
  std::map<Index, std::vector<Index>> portsTo_;
  std::map<std::pair<Index, Index>, Index> farPorts_;  // By member and nth.
};

}  // namespace

void checkUplinks(const Graph& graph, int level, Pattern& pattern) {
  std::map<Index, std::vector<std::uint64_t>> traits;
  for (const Index node : graph.atLevel(level)) {
    if (!graph.switches[node].whole) continue;
    for (const auto& [port, plug] : graph.switches[node].plugs) {
      if (plug.adapter != nullptr || graph.switches[plug.far.node].level != level + 1) continue;
      traits[node].push_back(plug.far.node * graph.ports.size() + port);
    }
  }
  std::map<Socket, Move> moves;
  std::map<std::pair<std::size_t, std::size_t>, std::size_t> shapes;
  std::vector<std::string> unlike;
  for (const auto& members : alike(traits)) {
    if (members.size() < kFewestPeers) {
      for (const Index node : members) unlike.push_back(graph.switches[node].name);
      continue;
    }
    UplinkSet set(graph, members, pattern);
    set.check(moves);
    shapes[{set.uplinks(), set.uppers()}] += members.size();
  }
  reportMoves(graph, moves, pattern);
  for (const auto& [shape, count] : shapes) {
    pattern.rules.push_back(fmt::format(
        "{} {} have {} to {}, from the same ports.", count, level == 1 ? "leaves" : "spines",
        counted(shape.first, "uplink"), counted(shape.second, level == 1 ? "spine" : "core")));
  }
  if (!unlike.empty()) {
    pattern.rules.push_back(fmt::format(
        "The uplinks of {} are not checked: too few switches are cabled alike.", listed(unlike)));
  }
}

}  // namespace rackform::cabling::inference
