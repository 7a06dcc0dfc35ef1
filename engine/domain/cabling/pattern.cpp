#include "engine/domain/cabling/pattern.hpp"

#include <fmt/format.h>

#include <set>

#include "engine/base/text.hpp"
#include "engine/domain/cabling/dump_lines.hpp"
#include "engine/domain/cabling/pattern_graph.hpp"

namespace rackform::cabling {
namespace inference {
namespace {

/// In Gb/s, or in lanes where that is all that is known, as from UFM. Then how it is written.
using LinkRate = std::pair<double, std::string>;

LinkRate rateOf(const SeenLink& link) {
  return {link.gbps > 0 ? link.gbps : dumps::Cursor(link.speed).number(), link.speed};
}

/// The cables that lead down from one level. They are held to the speed of nearly all of them, or
/// in a fabric of several generations to that of most on their switch.
void checkSpeeds(const Graph& graph, int level, const std::set<const SeenLink*>& exempt,
                 Pattern& pattern) {
  constexpr int kFewestCables = 4;
  std::map<Index, std::vector<Index>> downPorts;
  std::map<Index, Tally<LinkRate>> local;
  Tally<LinkRate> all;
  for (const Index node : graph.atLevel(level)) {
    for (const auto& [port, plug] : graph.switches[node].plugs) {
      const bool down = plug.adapter != nullptr
                            ? level == 1
                            : level > 1 && graph.switches[plug.far.node].level == level - 1;
      const auto rate = rateOf(*plug.link);
      if (!down || rate.first == 0 || exempt.contains(plug.link)) continue;
      downPorts[node].push_back(port);
      local[node].add(rate);
      all.add(rate);
    }
  }
  const auto usual = all.total() >= kFewestCables ? all.majority(0.9) : std::nullopt;
  if (usual) {
    pattern.rules.push_back(fmt::format("Cables to {} run at {}.",
                                        level == 1   ? "hosts"
                                        : level == 2 ? "spines"
                                                     : "cores",
                                        usual->second));
  }
  std::map<std::pair<Index, std::string>, std::vector<Index>> slow;  // By the lower switch.
  for (const auto& [node, ports] : downPorts) {
    const auto due =
        usual || local[node].total() < kFewestCables ? usual : local[node].majority(0.7);
    for (const Index port : ports) {
      const Plug& plug = *graph.plugAt({node, port});
      if (!due || rateOf(*plug.link).first >= due->first) continue;
      const Socket at = level == 1 ? Socket{node, port} : plug.far;
      slow[{at.node, fmt::format("{}, and others at {}", plug.link->speed, due->second)}].push_back(
          at.port);
    }
  }
  for (auto& [key, ports] : slow) {
    std::ranges::sort(ports);
    const bool one = ports.size() == 1;
    Problem problem{.kind = Problem::Kind::Slow,
                    .detail = fmt::format("clean, reseat or replace the cable{} in {}: {} at {}",
                                          one ? "" : "s", graph.text(key.first, ports),
                                          one ? "it runs" : "they run", key.second)};
    for (const Index port : ports) {
      problem.ports.push_back(graph.named({key.first, port}));
      const SeenNode* adapter = graph.plugAt({key.first, port})->adapter;
      if (adapter != nullptr && !adapter->name.empty()) problem.hosts.push_back(adapter->name);
    }
    pattern.problems.push_back(std::move(problem));
  }
}

std::string tiersText(const Graph& graph) {
  const auto leaves = graph.atLevel(1).size();
  std::vector parts{leaves == 1 ? "1 leaf" : fmt::format("{} leaves", leaves)};
  for (const auto& [level, noun] : {std::pair(2, "spine"), {3, "core"}, {0, "other"}}) {
    if (const auto count = graph.atLevel(level).size()) parts.push_back(counted(count, noun));
  }
  return fmt::format("The switches are {}.", listed(parts));
}

}  // namespace
}  // namespace inference

Pattern inferPattern(const Seen& seen) {
  const inference::Graph graph(seen);
  Pattern pattern{.rules = {inference::tiersText(graph)}};
  const auto rails = inference::checkHosts(graph, pattern);
  inference::checkAbsentLeaves(graph, rails, pattern);
  for (const int level : {1, 2}) inference::checkUplinks(graph, level, pattern);
  const std::set exempt(rails.serviceLinks.begin(), rails.serviceLinks.end());
  for (const int level : {1, 2, 3}) inference::checkSpeeds(graph, level, exempt, pattern);
  std::ranges::stable_sort(pattern.problems, {}, &Problem::kind);
  return pattern;
}

}  // namespace rackform::cabling
