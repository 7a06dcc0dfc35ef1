#include <algorithm>
#include <optional>
#include <tuple>

#include "engine/domain/isolation/groups.hpp"

namespace rackform::isolation {
namespace {

/// With fewer peers than this, a figure has in effect been held to its floor alone.
constexpr std::size_t kEnoughPeers = 2;
/// How many free nodes are looked at for the best company, once any will do.
constexpr int kCandidates = 32;

}  // namespace

void Round::addFollowUps() {
  if (inquiry_.question.scope == Scope::Tray) {
    const auto suspect = [](const Record& record, const Node&) { return record.suspect(); };
    for (const NodeIndex node : freeNodes(suspect)) add({node});
    return;
  }
  if (addAllButTheNamed()) return;
  addRepeats();
  addProbes();
  if (groups_.empty()) addSurvivors();
}

/// If a tool's hint is right, one test clears everyone else and gives the stage its figure.
bool Round::addAllButTheNamed() {
  if (!layout_.whole() || inquiry_.tests.size() != 1 || !groups_.empty()) return false;
  const Test& first = inquiry_.tests[0];
  if (first.passed() || first.slow) return false;
  Group rest = first.nodes;
  std::erase_if(rest, [&](NodeIndex node) {
    const Record& record = inquiry_.records[node];
    return record.verdict || record.owed == kSuspectRepeats;
  });
  if (rest.size() == first.nodes.size() || rest.size() < layout_.narrow()) return false;
  add(std::move(rest));
  return true;
}

/// Groups that failed, though each of their nodes has passed since.
void Round::addRepeats() {
  std::vector<std::pair<const Group*, const Case*>> open;
  for (const auto& [group, state] : inquiry_.cases) {
    if (inquiry_.isUnreproduced(group, state)) {
      open.emplace_back(&group, &state);
    }
  }
  // A failing part is a better lead than its whole. Otherwise the largest repeats those within it.
  std::ranges::stable_sort(open, {}, [](const auto& entry) {
    const auto size = static_cast<std::ptrdiff_t>(entry.first->size());
    return entry.second->isPart ? std::pair(0, size) : std::pair(1, -size);
  });
  // Suspects must not be left without company.
  const bool suspects = std::ranges::any_of(inquiry_.records, &Record::suspect);
  for (const auto& [group, state] : open) {
    if (suspects && 4 * group->size() > taken_.size()) continue;
    if (std::ranges::any_of(*group, [&](NodeIndex node) { return taken_[node]; })) continue;
    std::vector<Group> parts = inquiry_.partsDue(*group, *state);
    if (parts.empty()) parts = {*group};
    for (Group& part : parts) add(std::move(part));
  }
}

/// Whether its figures have yet to meet peers, as those of a rack with an unusual count have.
/// A site's never do, and its nodes have been compared in the stages before.
bool Round::lacksComparison(const Record& record) const {
  if (inquiry_.question.scope == Scope::Site || !record.trusted()) return false;
  if (!inquiry_.question.seeksPeers) return false;
  if (taken_.size() < (kEnoughPeers + 1) * layout_.narrow()) return false;
  return std::ranges::all_of(record.passes, [&](std::size_t position) {
    const Test& test = inquiry_.tests[position];
    return test.measured && test.peers < kEnoughPeers && test.nodes.size() > layout_.narrow();
  });
}

void Round::addProbes() {
  Group suspects = freeNodes([](const Record& record, const Node&) { return record.suspect(); });
  Group unproven = freeNodes([&](const Record& record, const Node& node) {
    return (record.trusted() && record.sweeps > 0) || (!node.partner && lacksComparison(record));
  });
  if (suspects.empty() && unproven.empty()) return;

  // The likeliest culprits get the good company, if it is scarce.
  Layout::shuffle(suspects, number_);
  std::ranges::stable_sort(suspects, std::greater{},
                           [&](NodeIndex node) { return inquiry_.records[node].owed; });
  const Group good = company();
  if (good.empty()) {
    // One that fails in every group is then the one that sits out.
    std::ranges::stable_sort(suspects, {}, [&](NodeIndex node) {
      return std::pair(inquiry_.records[node].owed, inquiry_.records[node].failures.size());
    });
  }

  const std::size_t before = groups_.size();
  const auto addControls = [&](std::size_t count) {
    for (auto node = good.begin(); node != good.end() && count > 0; ++node) {
      if (!taken_[*node] && addNarrowGroup(*node, good)) --count;
    }
  };
  // The first control comes before the suspects, unless a recent one can stand in for it.
  const bool hasControl = std::ranges::any_of(inquiry_.tests, [&](const Test& test) {
    return test.passed() && test.nodes.size() == layout_.narrow() && test.round >= number_ - 2 &&
           inquiry_.allTrusted(test.nodes);
  });
  if (!hasControl && !suspects.empty()) addControls(1);

  for (const NodeIndex node : suspects) addNarrowGroup(node, good);
  for (const NodeIndex node : suspects) {
    if (!taken_[node]) addNarrowGroup(node, suspects);
  }
  for (const NodeIndex node : unproven) {
    if (!taken_[node] && !addNarrowGroup(node, unproven)) addNarrowGroup(node, good);
  }
  if (groups_.size() == before) return;
  const bool measured = std::ranges::any_of(inquiry_.tests, &Test::measured);
  addControls(measured ? std::clamp<std::size_t>(suspects.size() / 8, 3, 16) : 1);
}

/// Adds `first` with free company from the pool, if there is any that could show its fault.
bool Round::addNarrowGroup(NodeIndex first, const Group& pool) {
  const Record& record = inquiry_.records[first];
  const auto failedWith = [&](NodeIndex other) {
    // Having shared a small group counts for more than having shared a large one.
    int weight = 0;
    for (const std::size_t position : record.failures) {
      const Group& nodes = inquiry_.tests[position].nodes;
      if (std::ranges::binary_search(nodes, other)) {
        weight += nodes.size() <= layout_.narrow() ? 8 : nodes.size() < taken_.size() / 2;
      }
    }
    return weight;
  };
  const auto inOtherRack = [&](NodeIndex n) { return layout_.rackOf(n) != layout_.rackOf(first); };

  Group group{first};
  while (group.size() < layout_.narrow()) {
    bool mustCross = layout_.crossing() && group.size() == 1;
    if (mustCross) {
      mustCross = false;
      for (NodeIndex node = 0; node < taken_.size() && !mustCross; ++node) {
        mustCross = inOtherRack(node) && !inquiry_.records[node].verdict;
      }
    }
    std::optional<std::pair<int, NodeIndex>> best;
    int seen = 0;
    for (const NodeIndex node : pool) {
      if (taken_[node] || (mustCross && !inOtherRack(node))) continue;
      if (std::ranges::find(group, node) != group.end()) continue;
      const int cost = failedWith(node) + (mustCross && layout_.shareDomain(first, node) ? 16 : 0) +
                       (inquiry_.records[node].tested() ? 0 : 2);
      if (!best || cost < best->first) best = {cost, node};
      if (cost == 0 || ++seen == kCandidates) break;
    }
    if (!best) return false;
    group.push_back(best->second);
  }
  add(std::move(group));
  return true;
}

/// The stage's real shape once more, since its figure is the one that is reported.
void Round::addSurvivors() {
  if (!layout_.whole() || inquiry_.tests.empty()) return;
  Group survivors = freeNodes([](const Record& record, const Node&) { return record.trusted(); });
  if (survivors.size() < layout_.narrow()) return;
  if (std::ranges::none_of(inquiry_.tests, [&](const Test& test) {
        return test.passed() && test.nodes == survivors;
      })) {
    add(std::move(survivors));
  }
}

}  // namespace rackform::isolation
