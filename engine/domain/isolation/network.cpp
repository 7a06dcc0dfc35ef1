#include "engine/domain/isolation/network.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>
#include <tuple>

namespace rackform::isolation {
namespace {

struct Part {
  std::string name;
  std::ptrdiff_t distance = 0;  // From the hosts; 0 for a leaf.
  Group users;
};

/// Of a part that at least one of them uses.
NodeIndex firstOf(const Part& part, const std::set<NodeIndex>& failing) {
  return *std::ranges::find_if(part.users, [&](NodeIndex node) { return failing.contains(node); });
}

/// Those that most of its failures point at. None if that is all of them: no one rail does that.
std::set<std::string> portsAtFault(const Inquiry& inquiry, NodeIndex node) {
  const auto& failures = inquiry.records[node].failures;
  std::map<std::string, std::size_t> counts;
  for (const std::size_t position : failures) {
    for (const std::string& port : inquiry.question.results[position].ports) ++counts[port];
  }
  std::set<std::string> ports;
  for (const auto& [port, count] : counts) {
    if (2 * count > failures.size()) ports.insert(port);
  }
  if (ports.size() > 1 && ports.size() >= inquiry.question.nodes[node].paths.size()) return {};
  return ports;
}

class NetworkJudge {
 public:
  NetworkJudge(Inquiry& inquiry, const std::vector<bool>& charged)
      : inquiry_(inquiry), charged_(charged) {}

  void run() {
    std::map<std::string, std::set<NodeIndex>> failingByPort;
    for (NodeIndex node = 0; node < charged_.size(); ++node) {
      if (!charged_[node]) continue;
      for (const auto& port : portsAtFault(inquiry_, node)) failingByPort[port].insert(node);
    }
    for (auto& [port, failing] : failingByPort) ruleOnPort(port, std::move(failing));
    for (auto& [node, verdict] : verdicts_) inquiry_.setVerdict(node, std::move(verdict));
  }

 private:
  std::vector<Part> partsBehind(const std::string& port) const {
    std::map<std::string, Part> byName;
    for (NodeIndex node = 0; node < charged_.size(); ++node) {
      const auto& paths = inquiry_.question.nodes[node].paths;
      const auto path = paths.find(port);
      if (path == paths.end()) continue;
      std::ptrdiff_t distance = 0;
      for (const std::string& name : path->second) {
        byName.try_emplace(name, Part{name, distance++}).first->second.users.push_back(node);
      }
    }
    std::vector<Part> parts;
    parts.reserve(byName.size());
    for (auto& entry : byName) parts.push_back(std::move(entry.second));
    return parts;
  }

  /// How many of the failing nodes it accounts for; 0 if too many others use it and do not fail.
  std::size_t explained(const Part& part, const std::set<NodeIndex>& failing) const {
    std::size_t own = 0;
    std::size_t witnesses = 0;
    for (const NodeIndex node : part.users) {
      own += failing.count(node);
      witnesses += charged_[node] || !inquiry_.records[node].verdict ? 1 : 0;
    }
    return own >= 2 && 3 * own >= part.users.size() && 4 * own >= 3 * witnesses ? own : 0;
  }

  /// Traffic between two leaves uses both. It takes a pass between two others to say which is bad.
  bool standsOut(const Part& part) const {
    if (inquiry_.question.scope == Scope::Tray) return true;
    return std::ranges::any_of(inquiry_.tests, [&](const Test& test) {
      return test.passed() && inquiry_.layout.crossesRacks(test.nodes) &&
             std::ranges::none_of(test.nodes, [&](NodeIndex node) {
               return std::ranges::binary_search(part.users, node);
             });
    });
  }

  /// What explains most goes first, so a rail is named and not each of its leaves.
  void ruleOnPort(const std::string& port, std::set<NodeIndex> failing) {
    const std::vector<Part> parts = partsBehind(port);
    if (parts.empty()) return;
    for (;;) {
      const Part& best = *std::ranges::max_element(parts, {}, [&](const Part& part) {
        return std::tuple(explained(part, failing), -std::ssize(part.users), -part.distance);
      });
      if (explained(best, failing) == 0) return;
      const auto& path = inquiry_.question.nodes[firstOf(best, failing)].paths.at(port);
      const Part& rail = *std::ranges::find(parts, path.back(), &Part::name);
      const bool located = best.users == rail.users ? best.distance == 0 : standsOut(best);
      condemn(located ? best : rail, port, located, failing);
    }
  }

  void condemn(const Part& part, const std::string& port, bool located,
               std::set<NodeIndex>& failing) {
    const auto why = fmt::format("the fault is in {}: {} fails {}", part.name, port,
                                 located ? "on nearly all the trays that use it"
                                         : "across racks, and no one leaf stands out");
    const auto& failures = inquiry_.records[firstOf(part, failing)].failures;
    const std::size_t example = *std::find_if(failures.rbegin(), failures.rend(), [&](auto at) {
      return std::ranges::count(inquiry_.question.results[at].ports, port) > 0;
    });
    for (const NodeIndex node : part.users) {
      const auto& earlier = inquiry_.records[node].verdict;
      if (failing.erase(node) == 0 && earlier && earlier->parts.empty()) continue;
      // A partner has passed on this rail, which the newcomers have yet to.
      const bool spared = !located && inquiry_.question.nodes[node].partner;
      const auto kind = spared ? Ruling::Kind::Undecided : Ruling::Kind::InBadDomain;
      const auto [entry, added] =
          verdicts_.try_emplace(node, Ruling::OfNode{kind, Grade::Hardware, why, part.name});
      if (!added) entry->second.why += "; " + why;
      if (!spared) entry->second.kind = kind;
      entry->second.results.push_back(example);
      entry->second.parts.push_back(part.name);
    }
  }

  Inquiry& inquiry_;
  const std::vector<bool>& charged_;
  std::map<NodeIndex, Ruling::OfNode> verdicts_;
};

}  // namespace

void blameNetwork(Inquiry& inquiry, const std::vector<bool>& charged) {
  NetworkJudge(inquiry, charged).run();
}

}  // namespace rackform::isolation
