#include "engine/domain/isolation/inquiry.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <iterator>

#include "engine/base/error.hpp"
#include "engine/domain/isolation/blame.hpp"

namespace rackform::isolation {
namespace {

Group sortedSet(Group nodes) {
  std::ranges::sort(nodes);
  nodes.erase(std::unique(nodes.begin(), nodes.end()), nodes.end());
  return nodes;
}

Test testOf(const Result& result, std::size_t nodeCount) {
  Test test{.nodes = sortedSet(result.nodes),
            .round = result.round,
            .grade = result.grade,
            .measured = result.figure && isUsableFigure(*result.figure)};
  if (!test.nodes.empty() && test.nodes.back() >= nodeCount) {
    throw Error(fmt::format("a result of round {} holds node {}, but the stage has {} nodes",
                            result.round, test.nodes.back(), nodeCount));
  }
  std::ranges::set_intersection(sortedSet(result.named), test.nodes,
                                std::back_inserter(test.named));
  return test;
}

}  // namespace

Inquiry::Inquiry(const Question& asked)
    : question(asked), layout(asked), records(asked.nodes.size()) {
  tests.reserve(question.results.size());
  for (const Result& result : question.results) tests.push_back(testOf(result, records.size()));
  for (std::size_t first = 0, end = 0; first < tests.size(); first = end) {
    while (end < tests.size() && tests[end].round == tests[first].round) ++end;
    compare(first, end);
    takeRound(first, end);
  }
}

void Inquiry::setVerdict(NodeIndex node, Ruling::OfNode verdict) {
  Record& record = records[node];
  record.verdict = std::move(verdict);
  for (const std::size_t position : record.passes) tests[position].spoiled = true;
  for (const std::size_t position : record.failures) tests[position].spoiled = true;
}

bool Inquiry::allTrusted(const Group& group) const {
  return std::ranges::all_of(group, [&](NodeIndex n) { return records[n].trusted(); });
}

bool Inquiry::isOpen(const Case& state) const {
  return state.repeatsOwed > 0 && !tests[state.failures.back()].spoiled;
}

bool Inquiry::isUnreproduced(const Group& group, const Case& state) const {
  return isOpen(state) && std::ranges::all_of(group, [&](NodeIndex node) {
           return records[node].trusted() && records[node].sweeps == 0;
         });
}

std::vector<Group> Inquiry::partsDue(const Group& group, const Case& state) const {
  if (state.wasSplit || state.everPassed) return {};
  if (state.failures.size() < 2 && !state.isPart) return {};
  return layout.partsOf(group);
}

bool Inquiry::passedElsewhere() const {
  return std::ranges::any_of(question.otherFigures,
                             [](const auto& shape) { return !shape.second.empty(); });
}

/// Holds a round's figures to those of the same round, of earlier ones and of other racks.
void Inquiry::compare(std::size_t first, std::size_t end) {
  std::map<Peers*, std::vector<std::size_t>> byShape;
  for (std::size_t position = first; position < end; ++position) {
    Test& test = tests[position];
    if (!test.passed() || !test.measured || test.nodes.empty()) continue;
    const Result& result = question.results[position];
    // A rail that is slow everywhere slows all groups alike, and shows only beside the others.
    if (*result.figure < result.usualPort.value_or(0) * (1 - question.peerTolerance)) {
      test.grade = Grade::Hardware;
      behindPeers[position] = *result.usualPort;
      continue;
    }
    const auto [shape, isNew] = peers_.try_emplace(result.shape);
    if (isNew && question.otherFigures.contains(result.shape)) {
      shape->second.addElsewhere(question.otherFigures.at(result.shape));
    }
    shape->second.add(*result.figure, test.nodes, allTrusted(test.nodes));
    byShape[&shape->second].push_back(position);
  }
  for (const auto& [peers, positions] : byShape) {
    const std::size_t others = peers->groups() - 1;
    if (others == 0) continue;
    const double healthy = peers->healthy(question.peerTolerance);
    for (const std::size_t position : positions) {
      Test& test = tests[position];
      test.peers = others;
      if (*question.results[position].figure >= healthy * (1 - question.peerTolerance)) continue;
      test.slow = true;
      test.grade = Grade::Hardware;
      behindPeers[position] = healthy;
    }
  }
}

void Inquiry::takeRound(std::size_t first, std::size_t end) {
  const std::vector<Group> parts = noteSplits(first, end);
  bool newcomer = false;
  std::map<std::size_t, Group> untrusted;  // By failure, as things stood before this round.
  for (std::size_t position = first; position < end; ++position) {
    for (const NodeIndex node : tests[position].nodes) {
      if (records[node].verdict) tests[position].spoiled = true;
      newcomer = newcomer || (!records[node].tested() && !question.nodes[node].partner);
      if (!tests[position].passed() && !records[node].trusted()) {
        untrusted[position].push_back(node);
      }
    }
  }
  roundsSinceNewcomer = newcomer ? 0 : roundsSinceNewcomer + 1;

  for (std::size_t position = first; position < end; ++position) {
    if (tests[position].passed()) takePass(position);
  }
  for (std::size_t position = first; position < end; ++position) {
    if (!tests[position].passed()) takeFailure(position, untrusted[position]);
  }
  if (cases.empty() && untrusted.empty() && question.scope != Scope::Tray) return;

  for (const Group& part : parts) {
    if (const auto found = cases.find(part); found != cases.end()) found->second.isPart = true;
  }
  reviewCases(first, end);
  passVerdicts(*this);
}

/// Finds the cases whose parts this round tested, and returns those parts.
std::vector<Group> Inquiry::noteSplits(std::size_t first, std::size_t end) {
  std::vector<Group> tested;
  for (auto& [group, state] : cases) {
    if (!isUnreproduced(group, state)) continue;
    for (Group& part : partsDue(group, state)) {
      for (std::size_t position = first; position < end; ++position) {
        if (tests[position].nodes != part) continue;
        state.wasSplit = true;
        tested.push_back(std::move(part));
        break;
      }
    }
  }
  return tested;
}

void Inquiry::takePass(std::size_t position) {
  const Test& test = tests[position];
  if (test.nodes.empty()) return;
  lastPassRound = test.round;
  const bool crossed = layout.crossesRacks(test.nodes);
  const auto couldHaveCrossed = [&] {
    for (NodeIndex other = 0; other < records.size(); ++other) {
      if (!records[other].verdict && layout.rackOf(other) != layout.rackOf(test.nodes[0])) {
        return true;
      }
    }
    return false;
  };
  for (const NodeIndex node : test.nodes) {
    Record& record = records[node];
    record.passes.push_back(position);
    if (record.owed == 0) {
      record.sweeps = std::max(record.sweeps - 1, 0);
      continue;
    }
    if (record.needsPeers && test.peers == 0) continue;
    if (record.needsCrossing && !crossed && couldHaveCrossed()) continue;
    record.reprieved = true;
    if (--record.owed == 0) record.needsPeers = record.needsCrossing = false;
  }
}

void Inquiry::takeFailure(std::size_t position, const Group& untrusted) {
  const Test& test = tests[position];
  if (test.nodes.empty()) return;
  if (test.nodes.size() > 1) {
    Case& state = cases[test.nodes];
    state.failures.push_back(position);
    state.repeatsOwed = kGroupRepeats;
  }

  const bool crossed = layout.crossing() && layout.crossesRacks(test.nodes);
  const auto suspect = [&](NodeIndex node, int passes) {
    Record& record = records[node];
    record.owed = std::max(record.owed, passes);
    record.needsPeers = record.needsPeers || test.slow;
    record.needsCrossing = record.needsCrossing || crossed;
    record.relapsed = record.reprieved;
  };
  for (const NodeIndex node : test.nodes) records[node].failures.push_back(position);
  const Group& candidates = untrusted.empty() ? test.nodes : untrusted;
  for (const NodeIndex node : candidates) suspect(node, 1);
  if (untrusted.empty()) {
    // They have passed before, so the fault may come and go, and one more pass would say little.
    for (const NodeIndex node : test.nodes) {
      Record& record = records[node];
      const bool inSmallGroup = record.relapsed && test.nodes.size() <= layout.narrow();
      if (inSmallGroup || !record.strikes.empty()) suspect(node, kSuspectRepeats);
      if (record.relapsed) record.sweeps = kSweeps - 1;
    }
  }
  if (candidates.size() == 1) {
    records[candidates[0]].strikes.push_back(position);
    suspect(candidates[0], kSuspectRepeats);
  }
  if (test.named.size() < test.nodes.size()) {
    // A tool often names the node that lost its peer, so a name beside a likelier one is weak.
    for (const NodeIndex node : test.named) {
      suspect(node, std::ranges::binary_search(candidates, node) ? kSuspectRepeats : 1);
    }
  }
  for (const NodeIndex node : question.results[position].proven) {
    if (std::ranges::binary_search(test.nodes, node)) blameProven(*this, node, position);
  }
}

/// Counts a passed test as a repeat of each failed group that it held in full.
void Inquiry::reviewCases(std::size_t first, std::size_t end) {
  for (auto& [group, state] : cases) {
    const Record& member = records[group[0]];
    if (member.passes.empty() || state.failures.back() >= first) continue;
    const std::size_t position = member.passes.back();
    if (position < first || position >= end) continue;
    const Test& pass = tests[position];
    if (!std::ranges::includes(pass.nodes, group)) continue;
    if (tests[state.failures.back()].slow && pass.peers == 0) continue;
    state.everPassed = true;
    state.repeatsOwed = std::max(state.repeatsOwed - 1, 0);
  }
}

}  // namespace rackform::isolation
