#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <unordered_map>
#include <utility>
#include <vector>

namespace rackform::cabling {

/// A number for each port of each node. A node's ports lie together, as they do in a dump, so a
/// large fabric stays in the cache where one table of all ports would not.
class PortIndex {
 public:
  /// The port's number, which becomes `next` if it has none.
  int numberOf(int node, const std::string& port, int next) {
    const auto name = names_.try_emplace(port, std::uint32_t(names_.size())).first->second;
    if (std::size_t(node) >= byNode_.size()) byNode_.resize(std::size_t(node) + 1);
    auto& ports = byNode_[std::size_t(node)];
    const auto found = std::ranges::lower_bound(ports, name, {}, &Entry::first);
    if (found != ports.end() && found->first == name) return found->second;
    ports.emplace(found, name, next);
    return next;
  }

 private:
  using Entry = std::pair<std::uint32_t, int>;

  std::unordered_map<std::string, std::uint32_t> names_;
  std::vector<std::vector<Entry>> byNode_;
};

}  // namespace rackform::cabling
