#include "engine/domain/cabling/pattern_graph.hpp"

#include <fmt/format.h>

#include <set>
#include <unordered_map>

#include "engine/base/names.hpp"
#include "engine/base/text.hpp"
#include "engine/domain/cabling/host_ports.hpp"

namespace rackform::cabling::inference {
namespace {

std::string switchLabel(const SeenNode& node) {
  if (!node.name.empty()) return node.name;
  return node.guid != 0 ? guidText(node.guid) : "a switch with no name";
}

int smallNumber(const std::string& digits) {
  return digits.size() <= 6 ? std::stoi(digits) : -1;
}

}  // namespace

Graph::Graph(const Seen& seen) {
  const auto isSwitch = [](const SeenNode& node) { return node.kind == SeenNode::Kind::Switch; };
  std::vector<std::pair<std::string, Index>> order;
  for (Index node = 0; node < seen.nodes.size(); ++node) {
    if (isSwitch(seen.nodes[node])) order.emplace_back(switchLabel(seen.nodes[node]), node);
  }
  std::ranges::stable_sort(order, naturalLess, [](const auto& one) -> auto& { return one.first; });
  const std::set<std::string> asked(seen.asked.begin(), seen.asked.end());
  std::vector<Index> switchOf(seen.nodes.size());
  for (const auto& [name, node] : order) {
    switchOf[node] = switches.size();
    switches.push_back({.name = name, .whole = asked.empty() || asked.contains(name)});
  }

  std::unordered_map<std::string, Index> portOf;
  for (const auto& link : seen.links) {
    for (const SeenEnd* end : {&link.one, &link.other}) {
      if (isSwitch(seen.nodeAt(*end)) && portOf.try_emplace(end->port).second) {
        ports.push_back(end->port);
      }
    }
  }
  std::ranges::sort(ports, naturalLess);
  for (Index port = 0; port < ports.size(); ++port) portOf[ports[port]] = port;

  const auto plug = [&](const SeenLink& link, const SeenEnd& near, const SeenEnd& far) {
    const SeenNode& peer = seen.nodeAt(far);
    if (!isSwitch(seen.nodeAt(near)) || peer.kind == SeenNode::Kind::Aggregation) return;
    Switch& own = switches[switchOf[Index(near.node)]];
    own.hosts += isSwitch(peer) ? 0 : 1;
    own.plugs[portOf[near.port]] =
        isSwitch(peer) ? Plug{&link, nullptr, {switchOf[Index(far.node)], portOf[far.port]}}
                       : Plug{&link, &peer, {}};
  };
  for (const auto& link : seen.links) {
    plug(link, link.one, link.other);
    plug(link, link.other, link.one);
  }
  findLevels();
}

void Graph::findLevels() {
  const auto mostUplinks = [](const Switch& own, const auto& test) {
    int balance = 0;
    for (const auto& [port, plug] : own.plugs) {
      if (plug.adapter == nullptr) balance += test(port, plug.far.node) ? 1 : -1;
    }
    return balance > 0;
  };
  const auto raiseNeighbours = [&](int level) {
    for (const Index node : atLevel(level)) {
      for (const auto& [port, plug] : switches[node].plugs) {
        if (plug.adapter != nullptr || switches[plug.far.node].level != 0) continue;
        switches[plug.far.node].level = level + 1;
      }
    }
  };
  // A spine may have a few hosts, such as subnet managers.
  std::set<Socket> leafUplinks;  // The spine, and the leaf's port.
  for (auto& own : switches) {
    const auto hasMore = [&](Index, Index peer) { return switches[peer].hosts > own.hosts; };
    if (own.hosts == 0 || mostUplinks(own, hasMore)) continue;
    own.level = 1;
    for (const auto& [port, plug] : own.plugs) {
      if (plug.adapter == nullptr) leafUplinks.insert({plug.far.node, port});
    }
  }
  // A leaf whose hosts are all off is still cabled upwards as a leaf.
  for (auto& own : switches) {
    const auto asLeaf = [&](Index port, Index peer) { return leafUplinks.contains({peer, port}); };
    if (own.level == 0 && mostUplinks(own, asLeaf)) own.level = 1;
  }
  raiseNeighbours(1);
  raiseNeighbours(2);
}

const Plug* Graph::plugAt(Socket socket) const {
  const auto& plugs = switches[socket.node].plugs;
  const auto found = plugs.find(socket.port);
  return found == plugs.end() ? nullptr : &found->second;
}

std::vector<Index> Graph::atLevel(int level) const {
  std::vector<Index> nodes;
  for (Index node = 0; node < switches.size(); ++node) {
    if (switches[node].level == level) nodes.push_back(node);
  }
  return nodes;
}

std::map<Index, int> Graph::positionsOf(const std::vector<Index>& some) const {
  constexpr int kMostParts = 16;
  std::map<Index, std::pair<int, int>> cageAndPart;
  int parts = 1;
  for (const Index port : some) {
    const NumberedName name(ports[port]);
    if (name.numbers.empty()) continue;
    const int part = name.numbers.size() > 1 ? std::clamp(name.last(), 0, kMostParts) : 0;
    cageAndPart[port] = {smallNumber(name.numbers.front()), part};
    parts = std::max(parts, part + 1);
  }
  std::map<Index, int> positions;
  for (const auto& [port, place] : cageAndPart)
    positions[port] = place.first * parts + place.second;
  return positions;
}

std::string Graph::text(Index node, const std::vector<Index>& some) const {
  std::vector<std::string> names;
  names.reserve(some.size());
  for (const Index port : some) names.push_back(ports[port]);
  return fmt::format("port{} {} of {}", some.size() == 1 ? "" : "s", listed(std::move(names)),
                     switches[node].name);
}

std::vector<std::vector<Index>> alike(const std::map<Index, std::vector<std::uint64_t>>& traits) {
  std::vector<Index> order;
  for (const auto& [node, own] : traits) {
    if (!own.empty()) order.push_back(node);
  }
  std::ranges::stable_sort(order, std::greater(), [&](Index at) { return traits.at(at).size(); });
  std::vector<std::vector<Index>> sets;
  std::unordered_map<std::uint64_t, std::set<Index>> setsWith;
  for (const Index node : order) {
    const auto& own = traits.at(node);
    Tally<Index> votes;
    for (const auto trait : own) {
      for (const Index set : setsWith[trait]) votes.add(set);
    }
    const bool joins = 2 * Index(votes.most()) > own.size();
    const Index set = joins ? votes.leaders().front() : sets.size();
    if (!joins) sets.emplace_back();
    sets[set].push_back(node);
    for (const auto trait : own) setsWith[trait].insert(set);
  }
  for (auto& set : sets) std::ranges::sort(set);
  std::ranges::sort(sets);
  return sets;
}

void reportMoves(const Graph& graph, const std::map<Socket, Move>& moves, Pattern& pattern) {
  for (const auto& [from, move] : moves) {
    const auto other = moves.find(move.to);
    const bool mutual = other != moves.end() && other->second.to == from;
    if (mutual && move.to < from) continue;
    Problem problem{.kind = move.kind, .ports = {graph.named(from), graph.named(move.to)}};
    if (!move.host.empty()) problem.hosts.push_back(move.host);
    if (mutual && other->second.host != move.host && !other->second.host.empty()) {
      problem.hosts.push_back(other->second.host);
    }
    const bool oneSwitch = from.node == move.to.node;
    if (mutual || move.displaces) {
      const Socket first = std::min(from, move.to);
      const Socket second = std::max(from, move.to);
      if (move.kind != Problem::Kind::WrongRail) problem.kind = Problem::Kind::Swapped;
      problem.ports = {graph.named(first), graph.named(second)};
      problem.detail =
          "swap the cables in " + (oneSwitch ? graph.text(from.node, {first.port, second.port})
                                             : graph.text(first) + " and " + graph.text(second));
    } else {
      problem.detail =
          fmt::format("move the cable in {} to {}", graph.text(from),
                      oneSwitch ? "port " + graph.ports[move.to.port] : graph.text(move.to));
    }
    problem.detail += ": " + move.why;
    pattern.problems.push_back(std::move(problem));
  }
}

std::string listed(std::vector<std::string> items) {
  constexpr std::size_t kMostListed = 8;
  if (items.size() < 2) return items.empty() ? "" : items.front();
  std::string last = items.back();
  if (items.size() > kMostListed) last = fmt::format("{} more", items.size() - kMostListed + 1);
  items.resize(std::min(items.size(), kMostListed) - 1);
  return joined(items, ", ") + " and " + last;
}

NumberedName::NumberedName(std::string_view name) : words(1) {
  for (const char c : name) {
    if (c < '0' || c > '9') {
      words.back() += c;
      continue;
    }
    if (numbers.empty() || !words.back().empty()) {
      numbers.emplace_back();
      words.emplace_back();
    }
    numbers.back() += c;
  }
}

std::string NumberedName::text() const {
  std::string name = words.front();
  for (Index at = 0; at < numbers.size(); ++at) name += numbers[at] + words[at + 1];
  return name;
}

std::string NumberedName::stem() const {
  NumberedName bare = *this;
  if (!numbers.empty()) bare.numbers.back().clear();
  return bare.text();
}

int NumberedName::last() const {
  return numbers.empty() ? -1 : smallNumber(numbers.back());
}

}  // namespace rackform::cabling::inference
