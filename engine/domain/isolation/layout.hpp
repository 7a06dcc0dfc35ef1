#pragma once

// Where the nodes of a question are, and which groups its scope allows. A node with a zone
// counts as being in a rack of that name.

#include <cstddef>
#include <string>
#include <vector>

#include "engine/domain/isolation/ruling.hpp"

namespace rackform::isolation {

class Layout {
 public:
  explicit Layout(const Question& question);

  std::size_t rackOf(NodeIndex node) const { return rackOf_[node]; }
  std::size_t racks() const { return racks_; }
  bool crossesRacks(const Group& group) const;
  bool shareDomain(NodeIndex a, NodeIndex b) const;

  /// The size of the groups that narrow a failure: the least that still carries traffic.
  std::size_t narrow() const { return narrow_; }
  std::size_t smallest() const { return smallest_; }
  /// Whether the stage tests all its nodes as one group.
  bool whole() const { return whole_; }
  /// Whether its groups should cross racks.
  bool crossing() const { return crossing_; }

  /// The racks of a group that has several nodes in each, or else its halves. Empty if those
  /// would be no larger than narrow().
  std::vector<Group> partsOf(const Group& group) const;
  /// An order that looks random, and depends only on the nodes' positions and the salt.
  static void shuffle(Group& nodes, int salt);

 private:
  const std::vector<Node>& nodes_;
  std::vector<std::size_t> rackOf_;
  std::size_t racks_ = 0;
  std::size_t smallest_ = 1;
  std::size_t narrow_ = 1;
  bool whole_ = false;
  bool crossing_ = false;
};

}  // namespace rackform::isolation
