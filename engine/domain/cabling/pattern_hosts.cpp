// Leaves that share their hosts are a group, with one leaf for each rail. A host has the same port
// on all of them, and each leaf takes the same adapter of all its hosts.

#include <fmt/format.h>

#include <set>

#include "engine/base/names.hpp"
#include "engine/base/text.hpp"
#include "engine/domain/cabling/pattern_graph.hpp"

namespace rackform::cabling::inference {
namespace {

struct NamedHost {
  std::string name;
  std::string stem;
  int number = -1;
  std::vector<Socket> sockets;
  std::optional<Index> home;  // Its port.
};

/// Hosts write their own names. One that several hosts claim is as good as none.
std::vector<NamedHost> namedHostsOf(const Graph& graph) {
  std::map<std::string_view, std::vector<Socket>> sockets;
  for (const Index leaf : graph.atLevel(1)) {
    for (const auto& [port, plug] : graph.switches[leaf].plugs) {
      if (plug.adapter == nullptr || plug.adapter->name.empty()) continue;
      sockets[plug.adapter->name].push_back({leaf, port});
    }
  }
  std::vector<NamedHost> hosts;
  for (auto& [name, own] : sockets) {
    std::map<std::string_view, const SeenNode*> adapters;
    const bool shared = std::ranges::any_of(own, [&](Socket socket) {
      const SeenNode* node = graph.plugAt(socket)->adapter;
      return !node->adapter.empty() &&
             adapters.try_emplace(node->adapter, node).first->second != node;
    });
    const NumberedName parts(name.substr(0, name.find('.')));
    if (!shared) hosts.push_back({std::string(name), parts.stem(), parts.last(), std::move(own)});
  }
  return hosts;
}

/// "mlx5_" or "HCA-": hosts name the same adapter in either way.
std::string familyOf(const std::string& adapter) {
  return joined(NumberedName(adapter).words, "");
}

class GroupCheck {
 public:
  GroupCheck(const Graph& graph, const std::vector<Index>& leaves, std::vector<NamedHost*> hosts,
             std::size_t rails)
      : graph_(graph), leaves_(leaves), hosts_(std::move(hosts)), rails_(rails) {
    setServiceHostsAside();
    findAdapters();
    findHomes();
  }

  const std::vector<NamedHost*>& hosts() const { return hosts_; }
  const std::vector<NamedHost*>& serviceHosts() const { return service_; }
  bool keepsPorts() const { return keepsPorts_; }

  /// The adapter that most of each leaf's hosts have there.
  std::vector<std::string> adapters() const {
    std::vector<std::string> names;
    names.reserve(adapterVotes_.size());
    for (const auto& [leaf, votes] : adapterVotes_) names.push_back(votes.leaders().front());
    return names;
  }

  void findMoves(std::map<Socket, Move>& moves) const {
    for (const NamedHost* host : hosts_) {
      // A host that has lost an adapter numbers the others anew.
      const bool usualNames = std::ranges::all_of(
          host->sockets, [&](Socket socket) { return leafFor_.contains(adapterAt(socket)); });
      for (const Socket from : host->sockets) {
        const auto leaf = usualNames ? leafFor_.at(adapterAt(from)) : leafLeftFor(*host, from);
        const Socket to{leaf, host->home.value_or(from.port)};
        if (to != from) moves[from] = moveOf(*host, from, to);
      }
    }
  }

  void reportMissing(const std::map<Socket, Move>& moves, const std::set<Socket>& filled,
                     Pattern& pattern) const {
    if (!keepsPorts_) return;
    std::map<Index, std::set<Index>> leavesWith;  // By port, after the moves.
    for (const Index leaf : leaves_) {
      for (const auto& [port, plug] : graph_.switches[leaf].plugs) {
        if (plug.adapter != nullptr && !moves.contains({leaf, port})) leavesWith[port].insert(leaf);
      }
    }
    std::map<Index, std::vector<Index>> lacking;  // Ports by leaf.
    for (const auto& [port, with] : leavesWith) {
      if (2 * with.size() <= rails_ && !hostAt_.contains(port)) continue;
      for (const Index leaf : leaves_) {
        const Socket socket{leaf, port};
        if (graph_.switches[leaf].whole && graph_.plugAt(socket) == nullptr &&
            !filled.contains(socket)) {
          lacking[leaf].push_back(port);
        }
      }
    }
    std::map<Index, std::vector<Socket>> byPort;
    for (const auto& [leaf, ports] : lacking) {
      std::vector<Socket> sockets;
      for (const Index port : ports) sockets.push_back({leaf, port});
      if (ports.size() > 2 && 2 * ports.size() > leavesWith.size()) {
        pattern.problems.push_back(missing(sockets, graph_.text(leaf, ports)));
        continue;
      }
      for (const Socket socket : sockets) byPort[socket.port].push_back(socket);
    }
    for (const auto& [port, sockets] : byPort) {
      std::vector<std::string> names;
      for (const Socket socket : sockets) names.push_back(graph_.switches[socket.node].name);
      pattern.problems.push_back(
          missing(sockets, fmt::format("port {} of {}", graph_.ports[port], listed(names))));
    }
  }

 private:
  const std::string& adapterAt(Socket socket) const {
    return graph_.plugAt(socket)->adapter->adapter;
  }

  bool isOwn(Index leaf) const { return std::ranges::binary_search(leaves_, leaf); }

  /// On at most half of the rails, and not named like those that are on more.
  void setServiceHostsAside() {
    const auto isOnMost = [&](const NamedHost* host) { return 2 * host->sockets.size() > rails_; };
    std::set<std::string_view> stems;
    for (const NamedHost* host : hosts_) {
      if (isOnMost(host)) stems.insert(host->stem);
    }
    std::erase_if(hosts_, [&](NamedHost* host) {
      const bool serves = !stems.empty() && !stems.contains(host->stem);
      if (serves) service_.push_back(host);
      return serves;
    });
  }

  void findAdapters() {
    std::map<std::pair<Index, std::string>, Tally<std::string>> byFamily;
    for (const NamedHost* host : hosts_) {
      for (const Socket socket : host->sockets) {
        const auto& adapter = adapterAt(socket);
        if (adapter.empty() || !isOwn(socket.node)) continue;
        byFamily[{socket.node, familyOf(adapter)}].add(adapter);
        adapterVotes_[socket.node].add(adapter);
      }
    }
    std::set<std::string> disputed;
    for (const auto& [key, votes] : byFamily) {
      const auto adapter = votes.majority();
      if (adapter && !leafFor_.try_emplace(*adapter, key.first).second) disputed.insert(*adapter);
    }
    for (const auto& adapter : disputed) leafFor_.erase(adapter);
  }

  void findHomes() {
    constexpr double kUsual = 0.7;
    std::map<NamedHost*, std::vector<Index>> ties;
    int keeping = 0;
    int all = 0;
    for (NamedHost* host : hosts_) {
      Tally<Index> votes;
      for (const Socket socket : host->sockets) {
        if (isOwn(socket.node)) votes.add(socket.port);
      }
      keeping += votes.most();
      all += votes.total();
      const auto leaders = votes.leaders();
      if (leaders.size() == 1) host->home = leaders.front();
      if (leaders.size() > 1) ties[host] = leaders;
    }
    keepsPorts_ = all > 0 && keeping >= kUsual * all;
    if (keepsPorts_) followNumbers(ties);
    for (NamedHost* host : hosts_) {
      if (!keepsPorts_) host->home.reset();
      if (host->home) hostAt_[*host->home] = host;
    }
  }

  /// Where ports follow the numbers in hosts' names, those settle a tie, and show two hosts that
  /// have each other's place on every rail. Nothing more: numbers may skip by design.
  void followNumbers(const std::map<NamedHost*, std::vector<Index>>& ties) {
    constexpr double kUsual = 0.7;
    std::vector<Index> ports;
    for (const NamedHost* host : hosts_) {
      for (const Socket socket : host->sockets) ports.push_back(socket.port);
    }
    auto positions = graph_.positionsOf(ports);
    std::map<std::string_view, Tally<int>> offsets;
    std::map<int, NamedHost*> hostAt;
    for (NamedHost* host : hosts_) {
      if (!host->home || host->number < 0) continue;
      offsets[host->stem].add(positions[*host->home] - host->number);
      hostAt[positions[*host->home]] = host;
    }
    const auto due = [&](const NamedHost* host) -> std::optional<int> {
      const auto offset = offsets[host->stem].majority(kUsual);
      return offset && host->number >= 0 ? std::optional(host->number + *offset) : std::nullopt;
    };
    for (const auto& [position, host] : hostAt) {
      const auto other = hostAt.find(due(host).value_or(position));
      if (other == hostAt.end() || other->first <= position || due(other->second) != position) {
        continue;
      }
      std::swap(host->home, other->second->home);
      byNumber_.insert({host, other->second});
    }
    for (const auto& [host, leaders] : ties) {
      for (const Index port : leaders) {
        if (due(host) == positions[port]) host->home = port;
      }
    }
  }

  /// For a cable whose adapter's name tells nothing: its leaf, unless that is of another group or
  /// has the host twice, and just one leaf lacks the host.
  Index leafLeftFor(const NamedHost& host, Socket from) const {
    const auto cablesTo = [&](Index leaf) {
      return std::ranges::count(host.sockets, leaf, &Socket::node);
    };
    if (isOwn(from.node) && (cablesTo(from.node) == 1 || from.port == host.home)) return from.node;
    std::vector<Index> left;
    std::ranges::copy_if(leaves_, std::back_inserter(left),
                         [&](Index leaf) { return cablesTo(leaf) == 0; });
    return left.size() == 1 ? left.front() : from.node;
  }

  Move moveOf(const NamedHost& host, Socket from, Socket to) const {
    Move move{.to = to, .host = host.name};
    const auto& adapter = adapterAt(from);
    if (to.node == from.node) {
      const auto& port = graph_.ports[to.port];
      move.why = byNumber_.contains(&host)
                     ? fmt::format("by its number {} belongs in port {}", host.name, port)
                     : fmt::format("{} has port {} on its other rails", host.name, port);
    } else if (isOwn(from.node)) {
      move.kind = Problem::Kind::WrongRail;
      move.why = fmt::format("{} of {} is on the wrong rail", adapter.empty() ? "a port" : adapter,
                             host.name);
    } else {
      move.why = fmt::format("{} has its other cables in another group of leaves", host.name);
    }
    const Plug* there = graph_.plugAt(to);
    move.displaces = there != nullptr && there->adapter != nullptr && there->adapter->name.empty();
    return move;
  }

  Problem missing(const std::vector<Socket>& sockets, const std::string& where) const {
    Problem problem{.kind = Problem::Kind::Missing};
    std::set<Index> ports;
    for (const Socket socket : sockets) {
      problem.ports.push_back(graph_.named(socket));
      if (ports.insert(socket.port).second && hostAt_.contains(socket.port)) {
        problem.hosts.push_back(hostAt_.at(socket.port)->name);
      }
    }
    const bool one = ports.size() == 1;
    problem.detail = fmt::format("connect {} to {}, as on the other rails",
                                 !one                    ? "the hosts"
                                 : problem.hosts.empty() ? "the host"
                                                         : problem.hosts.front(),
                                 where);
    return problem;
  }

  const Graph& graph_;
  const std::vector<Index>& leaves_;
  std::vector<NamedHost*> hosts_;
  std::size_t rails_;
  std::vector<NamedHost*> service_;
  std::map<std::string, Index> leafFor_;  // By adapter.
  std::map<Index, Tally<std::string>> adapterVotes_;
  std::map<Index, const NamedHost*> hostAt_;  // By port.
  std::set<const NamedHost*> byNumber_;
  bool keepsPorts_ = false;
};

/// By group. A host belongs where most of its cables are, or else with those named like it.
std::vector<std::vector<NamedHost*>> hostsByGroup(std::vector<NamedHost>& hosts,
                                                  const std::vector<std::vector<Index>>& groups) {
  std::map<Index, Index> groupOf;
  for (Index group = 0; group < groups.size(); ++group) {
    for (const Index leaf : groups[group]) groupOf[leaf] = group;
  }
  std::map<std::pair<std::string_view, Index>, int> namesakes;
  for (const auto& host : hosts) {
    for (const Socket socket : host.sockets) ++namesakes[{host.stem, groupOf.at(socket.node)}];
  }
  std::vector<std::vector<NamedHost*>> members(groups.size());
  for (auto& host : hosts) {
    Tally<Index> votes;
    for (const Socket socket : host.sockets) votes.add(groupOf.at(socket.node));
    const auto ofItsName = [&](Index group) { return namesakes[{host.stem, group}]; };
    members[std::ranges::max(votes.leaders(), {}, ofItsName)].push_back(&host);
  }
  return members;
}

/// The size of group that most hosts are in, if they have one cable to each of its leaves.
std::size_t railCount(const std::vector<std::vector<Index>>& groups,
                      const std::vector<std::vector<NamedHost*>>& members) {
  Tally<std::size_t> sizes;
  for (Index group = 0; group < groups.size(); ++group) {
    const auto spread = std::ranges::count_if(members[group], [&](const NamedHost* host) {
      return host->sockets.size() <= groups[group].size();
    });
    const bool railed = 2 * Index(spread) > members[group].size() && groups[group].size() > 1;
    if (railed && members[group].size() > 1) sizes.add(groups[group].size());
  }
  return sizes.total() == 0 ? 0 : sizes.leaders().back();
}

/// Leaves whose host cables have all changed places agree with their hosts, and not with the
/// leaves that have their place in the other groups.
void checkRailOrder(const Graph& graph, const LeafSet& group, const std::vector<std::string>& own,
                    const std::vector<std::string>& usual, Pattern& pattern) {
  if (own == usual || !std::ranges::is_permutation(own, usual)) return;
  Problem problem{.kind = Problem::Kind::WrongRail, .hosts = group.hosts};
  std::vector<std::string> names;
  std::vector<std::string> due;
  for (Index rail = 0; rail < own.size(); ++rail) {
    if (own[rail] == usual[rail]) continue;
    names.push_back(graph.switches[group.leaves[rail]].name);
    due.push_back(usual[rail]);
    problem.ports.push_back({names.back(), ""});
  }
  problem.detail = fmt::format(
      "exchange the host cables of {}, or correct their names: in the other groups those leaves "
      "take {}",
      listed(names), listed(due));
  pattern.problems.push_back(std::move(problem));
}

}  // namespace

Rails checkHosts(const Graph& graph, Pattern& pattern) {
  auto hosts = namedHostsOf(graph);
  std::map<Index, std::vector<std::uint64_t>> traits;
  for (Index host = 0; host < hosts.size(); ++host) {
    for (const Socket socket : hosts[host].sockets) traits[socket.node].push_back(host);
  }
  const auto groups = alike(traits);
  const auto members = hostsByGroup(hosts, groups);
  Rails rails{.count = railCount(groups, members)};
  if (rails.count == 0) {
    pattern.rules.emplace_back(
        "Hosts' ports are not checked: their names show no leaves that share them, one to a rail.");
    return rails;
  }

  std::vector<GroupCheck> checks;
  std::vector<const NamedHost*> service;
  std::map<Socket, Move> moves;
  Tally<std::vector<std::string>> adapters;
  for (Index group = 0; group < groups.size(); ++group) {
    if (2 * groups[group].size() < rails.count) {
      service.insert(service.end(), members[group].begin(), members[group].end());
      continue;
    }
    const auto& check = checks.emplace_back(graph, groups[group], members[group], rails.count);
    if (groups[group].size() > 1) check.findMoves(moves);
    service.insert(service.end(), check.serviceHosts().begin(), check.serviceHosts().end());
    rails.groups.push_back({groups[group]});
    for (const NamedHost* host : check.hosts()) rails.groups.back().hosts.push_back(host->name);
    if (check.adapters().size() == rails.count) adapters.add(check.adapters());
  }
  if (const auto usual = adapters.majority(0.7)) {
    for (Index at = 0; at < checks.size(); ++at) {
      checkRailOrder(graph, rails.groups[at], checks[at].adapters(), *usual, pattern);
    }
  }
  reportMoves(graph, moves, pattern);
  std::set<Socket> filled;
  for (const auto& [from, move] : moves) filled.insert(move.to);
  for (const auto& check : checks) check.reportMissing(moves, filled, pattern);

  pattern.rules.push_back(fmt::format(
      "Hosts are on {} rails{}, in {} with a leaf for each rail.", rails.count,
      adapters.total() == 0 ? "" : " (" + joined(adapters.leaders().front(), ", ") + ")",
      counted(rails.groups.size(), "group")));
  if (std::ranges::any_of(checks, &GroupCheck::keepsPorts)) {
    pattern.rules.emplace_back(
        "A host has the same port on each of its leaves. A port that is empty on all of them is "
        "taken for a host that is off.");
  }
  std::vector<std::string> names;
  for (const NamedHost* host : service) {
    names.push_back(host->name);
    for (const Socket at : host->sockets) rails.serviceLinks.push_back(graph.plugAt(at)->link);
  }
  if (!names.empty()) {
    pattern.rules.push_back(fmt::format(
        "Taken for service hosts, which need not be on every rail: {}.", listed(foldNames(names))));
  }
  return rails;
}

}  // namespace rackform::cabling::inference
