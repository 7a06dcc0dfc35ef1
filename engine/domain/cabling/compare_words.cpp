#include "engine/domain/cabling/compare_words.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "engine/base/names.hpp"
#include "engine/base/text.hpp"
#include "engine/domain/cabling/host_ports.hpp"

namespace rackform::cabling::comparing {
namespace {

constexpr std::size_t kLongestName = 80;

}  // namespace

std::string shownText(const SeenNode& shown) {
  const auto& words = shown.description.empty() ? shown.name : shown.description;
  std::string text =
      words.empty() ? "an unnamed device" : "'" + printable(words, kLongestName) + "'";
  return shown.guid == 0 ? text : fmt::format("{} ({})", text, guidText(shown.guid));
}

std::string Instructions::nodeText(int port) const {
  const Port& own = layout_[port];
  return own.node == kNone ? shownText(*own.shown) : layout_.node(own.node).name;
}

std::string Instructions::portText(int port) const {
  const Port& own = layout_[port];
  if (own.name.empty()) return own.node == kNone ? nodeText(port) : "a port of " + nodeText(port);
  return fmt::format("port {} of {}", printable(own.name, kLongestName), nodeText(port));
}

/// "r001-c07 mlx5_0", "spine-01 port 3"
std::string Instructions::briefText(int port) const {
  const Port& own = layout_[port];
  if (own.node == kNone || own.name.empty()) return nodeText(port);
  return fmt::format("{} {}{}", nodeText(port), layout_.onHost(port) ? "" : "port ",
                     printable(own.name, kLongestName));
}

std::vector<NamedPort> Instructions::named(std::initializer_list<int> ports) const {
  std::vector<NamedPort> list;
  for (const int port : ports) {
    const Port& own = layout_[port];
    std::string node = own.node == kNone ? own.shown->name : layout_.node(own.node).name;
    if (node.empty()) node = own.shown->guid == 0 ? "unnamed" : guidText(own.shown->guid);
    list.push_back({printable(node, kLongestName), printable(own.name, kLongestName)});
  }
  return list;
}

/// By design.
bool Instructions::joinsSwitches(int port) const {
  return !layout_.onHost(port) && !layout_.onHost(layout_.mate(port));
}

/// Of the cable in this port, whichever end is the host's. Empty if it is on its rail.
std::string Instructions::wrongRailAt(int port) const {
  const int host = layout_.onHost(port) ? port : layout_[port].peer;
  if (!layout_.onHost(host) || !layout_.isDesigned(host)) return {};
  const int reached = layout_[layout_[host].peer].node;
  if (reached == kNone || layout_.node(reached).tier != fabric::Tier::Leaf) return {};
  const auto differs = [&](const char* what, int is, int should) {
    if (is == 0 || should == 0 || is == should) return std::string();
    return fmt::format("; {} is on {} {}, and belongs on {} {}", briefText(host), what, is, what,
                       should);
  };
  const auto plane = differs("plane", layout_.node(reached).plane, layout_.cableAt(host).plane);
  return plane.empty() ? differs("rail", layout_.node(reached).rail, layout_.cableAt(host).rail)
                       : plane;
}

const std::set<int>& Instructions::hostsBelow(int node) {
  const auto [entry, fresh] = hostsBelow_.try_emplace(node);
  std::set<int>& hosts = entry->second;
  if (!fresh) return hosts;
  const fabric::Node& own = layout_.node(node);
  if (!own.isSwitch() && own.presence == fabric::Presence::Expected) hosts.insert(node);
  std::set<int> lower;
  for (const int port : layout_.portsOf(node)) lower.insert(layout_[layout_.mate(port)].node);
  for (const int next : lower) {
    if (layout_.node(next).tier >= own.tier) continue;
    const auto& more = hostsBelow(next);
    hosts.insert(more.begin(), more.end());
  }
  return hosts;
}

/// Those whose traffic the design sends through these ports.
std::vector<std::string> Instructions::hostsUsing(std::initializer_list<int> ports) {
  std::set<int> hosts;
  for (const int port : ports) {
    if (!layout_.isDesigned(port)) continue;
    const auto& below = hostsBelow(layout_.cableAt(port).lower.node);
    hosts.insert(below.begin(), below.end());
  }
  return namesOf(hosts);
}

std::vector<std::string> Instructions::namesOf(const std::set<int>& hosts) const {
  std::vector<std::string> names;
  names.reserve(hosts.size());
  for (const int host : hosts) names.push_back(layout_.node(host).name);
  return names;
}

Problem Instructions::absentSwitch(int node, int cables) {
  const auto& name = layout_.node(node).name;
  return {
      Problem::Kind::AbsentSwitch,
      fmt::format("install {}, or check its power and its cables: {}", name,
                  cables == 1 ? std::string("it has no link")
                              : fmt::format("{} links to it are down, and none is up", cables)),
      {{name, ""}},
      namesOf(hostsBelow(node)),
      std::ranges::all_of(layout_.portsOf(node), [&](int port) { return joinsSwitches(port); })};
}

Problem Instructions::darkHosts(const std::vector<int>& nodes) const {
  Problem problem{.kind = Problem::Kind::Missing, .hosts = namesOf({nodes.begin(), nodes.end()})};
  for (const auto& host : problem.hosts) problem.ports.push_back({host, ""});
  // LLDP cannot tell a dead link from a host that does not speak it.
  const bool lldp = medium_ == fabric::Medium::Ethernet;
  problem.detail =
      fmt::format("power on {0}, or connect {1} cables{2}: none of {1} ports {3}",
                  joined(foldNames(problem.hosts), ","), nodes.size() == 1 ? "its" : "their",
                  lldp ? ", or run lldpd there" : "", lldp ? "is seen" : "has a link");
  return problem;
}

Problem Instructions::missing(int lower) {
  const int upper = layout_.mate(lower);
  return {Problem::Kind::Missing,
          fmt::format("connect {} to {}, or reseat that cable: it has no link", portText(lower),
                      portText(upper)),
          named({lower, upper}), hostsUsing({lower}), joinsSwitches(lower)};
}

Problem Instructions::swap(int one, int other) {
  const bool together = layout_[one].node == layout_[other].node;
  if (together && naturalLess(layout_[other].name, layout_[one].name)) std::swap(one, other);
  auto rail = wrongRailAt(one);
  if (rail.empty()) rail = wrongRailAt(other);
  const auto where = together ? fmt::format("ports {} and {} of {}", layout_[one].name,
                                            layout_[other].name, nodeText(one))
                              : portText(one) + " and " + portText(other);
  Problem problem{rail.empty() ? Problem::Kind::Swapped : Problem::Kind::WrongRail,
                  fmt::format("swap the cables in {}: they should lead to {} and {}{}", where,
                              briefText(layout_.mate(one)), briefText(layout_.mate(other)), rail),
                  named({one, other, layout_.mate(one), layout_.mate(other)})};
  // Each switch still has the neighbours that it should, so no traffic takes another way.
  const bool harmless = together && joinsSwitches(one) && joinsSwitches(other);
  if (!harmless) problem.hosts = hostsUsing({one, other});
  return problem;
}

Problem Instructions::move(int anchor) {
  const int from = layout_[anchor].peer;
  const int to = layout_.mate(anchor);
  const auto rail = wrongRailAt(anchor);
  Problem problem{.kind = rail.empty() ? Problem::Kind::Miswired : Problem::Kind::WrongRail,
                  .hosts = hostsUsing({anchor})};
  if (layout_[from].node == kNone) {
    problem.detail = fmt::format("connect {} to {}: it leads to {}, which is not in the design",
                                 portText(anchor), portText(to), nodeText(from));
    problem.ports = named({anchor, to, from});
    return problem;
  }
  const bool near = layout_[from].node == layout_[to].node;
  problem.detail = fmt::format("move the cable in {} to {}: it comes from {}{}", portText(from),
                               near ? fmt::format("its port {}", layout_[to].name) : portText(to),
                               briefText(anchor), rail);
  problem.ports = named({from, to, anchor});
  problem.costsOnlyBandwidth = near && joinsSwitches(anchor);
  return problem;
}

Problem Instructions::slow(int port, const Shortfall& shortfall) {
  const Port& own = layout_[port];
  const auto& speed = own.link->speed;
  const auto how =
      shortfall.inLanes
          ? fmt::format("its width is {}x, and that of the others {}x", shortfall.is,
                        shortfall.should)
          : fmt::format("it runs at {:.4g} Gb/s{}, and should at {:.4g}", shortfall.is,
                        speed.empty() ? "" : " (" + printable(speed, kLongestName) + ")",
                        shortfall.should);
  return {Problem::Kind::Slow,
          fmt::format("reseat, clean or replace the cable from {} to {}: {}", portText(port),
                      portText(own.peer), how),
          named({port, own.peer}), hostsUsing({port}), joinsSwitches(port)};
}

Problem Instructions::unexpected(int port) const {
  const int peer = layout_[port].peer;
  return {Problem::Kind::Unexpected,
          fmt::format("remove the cable from {} to {}, unless it is wanted: the design lacks it",
                      portText(port), briefText(peer)),
          named({port, peer})};
}

Problem Instructions::strangeSwitch(const std::vector<int>& ports) const {
  const int first = ports.front();
  Problem problem{.kind = Problem::Kind::Unexpected, .ports = named({first})};
  problem.ports.front().port.clear();
  std::string where;
  for (const int port : ports) {
    const int peer = layout_[port].peer;
    if (layout_[peer].node == kNone) continue;
    if (where.empty())
      where = fmt::format(", {} to {}", ports.size() == 1 ? "which goes" : "one", portText(peer));
    problem.ports.push_back(named({peer}).front());
  }
  problem.detail = fmt::format(
      "disconnect the switch {}, unless it is wanted: the design lacks it, and it has {}{}",
      nodeText(first), counted(ports.size(), "link"), where);
  return problem;
}

}  // namespace rackform::cabling::comparing
