#pragma once

// Which groups to test next.

#include <vector>

#include "engine/domain/isolation/inquiry.hpp"

namespace rackform::isolation {

/// One round in the making. No node is in two of its groups.
class Round {
 public:
  Round(const Inquiry& inquiry, int number);

  /// For the nodes that have no result yet, partners aside: the groups that the scope asks for.
  void addFirstGroups();
  /// For the failures: each suspect in a small group, controls to compare those with, and repeats.
  /// Failing that, the survivors together.
  void addFollowUps();

  std::vector<Group> groups() && { return std::move(groups_); }

 private:
  template <typename Wanted>
  Group freeNodes(Wanted wanted) const {
    Group nodes;
    for (NodeIndex node = 0; node < taken_.size(); ++node) {
      const Record& record = inquiry_.records[node];
      if (!taken_[node] && !record.verdict && wanted(record, inquiry_.question.nodes[node])) {
        nodes.push_back(node);
      }
    }
    return nodes;
  }

  void add(Group group);
  /// Free nodes under no suspicion, in the order in which to use them as company.
  Group company() const;
  void deal(Group fresh, Group spare);
  bool addAllButTheNamed();
  void addRepeats();
  void addProbes();
  bool addNarrowGroup(NodeIndex first, const Group& pool);
  bool lacksComparison(const Record& record) const;
  void addSurvivors();

  const Inquiry& inquiry_;
  const Layout& layout_;
  int number_;
  std::vector<bool> taken_;
  std::vector<Group> groups_;
};

}  // namespace rackform::isolation
