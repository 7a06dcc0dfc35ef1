#include "engine/domain/isolation/layout.hpp"

#include <algorithm>
#include <cstdint>
#include <map>
#include <string_view>

namespace rackform::isolation {

Layout::Layout(const Question& question)
    : nodes_(question.nodes), smallest_(std::max<std::size_t>(question.smallestGroup, 1)) {
  std::map<std::string_view, std::size_t> numbers;
  rackOf_.reserve(nodes_.size());
  for (const Node& node : nodes_) {
    const std::string& rack = node.zone.empty() ? node.rack : node.zone;
    rackOf_.push_back(numbers.try_emplace(rack, numbers.size()).first->second);
  }
  racks_ = numbers.size();

  // Two nodes can be told apart only by testing each alone.
  const bool alone =
      question.scope == Scope::Tray || question.largestGroup == 1 || nodes_.size() <= 2;
  narrow_ = std::max<std::size_t>(smallest_, alone ? 1 : 2);
  whole_ = (question.scope == Scope::Rack || question.scope == Scope::Site) &&
           (question.largestGroup == 0 || question.largestGroup >= nodes_.size());
  crossing_ = (question.scope == Scope::Fabric || question.scope == Scope::Site) && racks_ > 1 &&
              narrow_ > 1;
}

bool Layout::crossesRacks(const Group& group) const {
  return std::ranges::any_of(group, [&](NodeIndex n) { return rackOf_[n] != rackOf_[group[0]]; });
}

bool Layout::shareDomain(NodeIndex a, NodeIndex b) const {
  const std::vector<std::string>& domains = nodes_[a].domains;
  return std::ranges::find_first_of(domains, nodes_[b].domains) != domains.end();
}

std::vector<Group> Layout::partsOf(const Group& group) const {
  std::map<std::size_t, Group> byRack;
  for (const NodeIndex node : group) byRack[rackOf_[node]].push_back(node);
  std::vector<Group> parts;
  for (auto& [rack, nodes] : byRack) {
    if (nodes.size() > narrow_) parts.push_back(std::move(nodes));
  }
  if (byRack.size() > 1 && !parts.empty()) return parts;

  if (group.size() / 2 <= narrow_) return {};
  const auto middle = group.begin() + static_cast<std::ptrdiff_t>(group.size() / 2);
  return {Group(group.begin(), middle), Group(middle, group.end())};
}

void Layout::shuffle(Group& nodes, int salt) {
  std::ranges::sort(nodes, {}, [salt](NodeIndex node) {
    // Odd multipliers and shifts lose nothing, so no two nodes tie.
    std::uint64_t key = node + (static_cast<std::uint64_t>(salt) << 32U) + 1;
    for (int pass = 0; pass < 2; ++pass) {
      key *= 0x9e3779b97f4a7c15U;
      key ^= key >> 29U;
    }
    return key;
  });
}

}  // namespace rackform::isolation
