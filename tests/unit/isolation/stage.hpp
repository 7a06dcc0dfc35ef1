#pragma once

// Drives rule() through one stage, and checks on the way what every ruling must keep to.

#include <doctest/doctest.h>

#include <algorithm>
#include <functional>
#include <set>
#include <string>

#include "engine/domain/isolation/ruling.hpp"

namespace rackform::isolation::testing {

using Kind = Ruling::Kind;
/// Changes the result of a healthy group, whose figure is 100.
using Faults = std::function<void(Result&)>;

inline bool holds(const Group& group, NodeIndex node) {
  return std::ranges::find(group, node) != group.end();
}

struct Stage {
  Question question;
  Ruling ruling;
  int rounds = 0;

  Stage(Scope scope, std::size_t racks, std::size_t trays) {
    question.scope = scope;
    question.smallestGroup = scope == Scope::Tray ? 1 : 2;
    for (std::size_t node = 0; node < racks * trays; ++node) {
      question.nodes.push_back({"n" + std::to_string(node), "r" + std::to_string(node / trays)});
    }
  }

  std::size_t racksIn(const Group& group) const {
    std::set<std::string> racks;
    for (const NodeIndex node : group) racks.insert(question.nodes[node].rack);
    return racks.size();
  }

  static std::string shape(std::size_t nodes, std::size_t racks) {
    return std::to_string(nodes) + "/" + std::to_string(racks);
  }

  /// Runs at most `groups` of the next round. False once the stage is decided.
  bool step(const Faults& faults, std::size_t groups = SIZE_MAX) {
    const std::map<std::size_t, double> behind = ruling.behindPeers;
    ruling = rule(question);
    REQUIRE(std::ranges::includes(ruling.behindPeers, behind));
    if (ruling.next.empty()) return false;
    REQUIRE(++rounds <= 30);
    std::set<NodeIndex> busy;
    for (const Group& group : ruling.next) {
      REQUIRE(group.size() >= question.smallestGroup);
      if (question.largestGroup > 0) REQUIRE(group.size() <= question.largestGroup);
      for (const NodeIndex node : group) REQUIRE(busy.insert(node).second);
      if (groups == 0) continue;
      --groups;
      Result result{group, ruling.round, Grade::Pass, 100, shape(group.size(), racksIn(group))};
      faults(result);
      question.results.push_back(result);
    }
    return true;
  }

  Stage& run(const Faults& faults = [](Result&) {}) {
    while (step(faults)) {
    }
    REQUIRE(ruling.nodes.size() == question.nodes.size());
    for (NodeIndex node = 0; node < ruling.nodes.size(); ++node) {
      const Ruling::OfNode& verdict = ruling.nodes[node];
      REQUIRE(!verdict.why.empty());
      REQUIRE((verdict.grade == Grade::Pass) == (verdict.kind == Kind::Cleared));
      if (verdict.kind != Kind::Cleared || question.nodes[node].partner) continue;
      const std::size_t shown = verdict.results.at(0);
      REQUIRE(holds(question.results[shown].nodes, node));
      REQUIRE(question.results[shown].grade == Grade::Pass);
      REQUIRE(!ruling.behindPeers.contains(shown));
    }
    return *this;
  }

  Group nodes(Kind kind) const {
    Group found;
    for (NodeIndex node = 0; node < ruling.nodes.size(); ++node) {
      if (ruling.nodes[node].kind == kind) found.push_back(node);
    }
    return found;
  }

  /// Whether these are blamed, and all others cleared.
  bool blamesOnly(const Group& culprits) const {
    return nodes(Kind::Blamed) == culprits &&
           nodes(Kind::Cleared).size() + culprits.size() == question.nodes.size();
  }
};

inline bool holdsAny(const Group& group, const Group& nodes) {
  return std::ranges::find_first_of(group, nodes) != group.end();
}

/// A group with any of these ends with that grade and no figure, as one that hangs does.
inline Faults failing(const Group& bad, Grade grade = Grade::Hardware) {
  return [=](Result& result) {
    if (!holdsAny(result.nodes, bad)) return;
    result.grade = grade;
    result.figure.reset();
  };
}

/// A group with any of these is 10% slow, which passes its floor.
inline Faults slow(const Group& bad) {
  return [=](Result& result) {
    if (holdsAny(result.nodes, bad)) result.figure = 90;
  };
}

}  // namespace rackform::isolation::testing
