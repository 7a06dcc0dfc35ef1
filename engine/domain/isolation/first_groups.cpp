#include <algorithm>
#include <map>

#include "engine/domain/isolation/groups.hpp"

namespace rackform::isolation {
namespace {

constexpr std::size_t kFabricGroup = 16;

/// Sizes differ by one at most, and a group has peers only among those of its size. So a few more
/// groups are made if that leaves neither size rare.
std::size_t groupCount(std::size_t nodes, std::size_t smallest, std::size_t largest) {
  const std::size_t fewest = (nodes + largest - 1) / largest;
  const std::size_t most = std::min(nodes / std::max<std::size_t>(smallest, 2), 2 * fewest);
  for (std::size_t count = fewest; count <= most; ++count) {
    const std::size_t larger = nodes % count;
    const std::size_t rarer = std::min(larger, count - larger);
    if (larger == 0 || rarer >= std::max<std::size_t>(3, count / 4)) return count;
  }
  return fewest;
}

}  // namespace

Round::Round(const Inquiry& inquiry, int number)
    : inquiry_(inquiry), layout_(inquiry.layout), number_(number), taken_(inquiry.records.size()) {}

void Round::add(Group group) {
  std::ranges::sort(group);
  for (const NodeIndex node : group) taken_[node] = true;
  groups_.push_back(std::move(group));
}

Group Round::company() const {
  Group nodes = freeNodes([](const Record& record, const Node& node) {
    return record.trusted() || (node.partner && !record.tested());
  });
  Layout::shuffle(nodes, number_);
  std::ranges::stable_partition(nodes, [&](NodeIndex n) { return inquiry_.records[n].trusted(); });
  return nodes;
}

void Round::addFirstGroups() {
  Group fresh = freeNodes(
      [](const Record& record, const Node& node) { return !record.tested() && !node.partner; });
  if (fresh.empty()) return;
  const Question& question = inquiry_.question;
  if (question.scope == Scope::Tray || question.largestGroup == 1) {
    if (layout_.smallest() > 1) return;
    for (const NodeIndex node : fresh) add({node});
    return;
  }
  Group spare = company();
  if (fresh.size() + spare.size() < layout_.smallest()) return;
  if (layout_.whole()) {
    fresh.insert(fresh.end(), spare.begin(), spare.end());
    add(std::move(fresh));
  } else {
    deal(std::move(fresh), std::move(spare));
  }
}

/// Deals the nodes out like cards, rack after rack, so that each group crosses as many as it can.
void Round::deal(Group fresh, Group spare) {
  const std::size_t limit = inquiry_.question.largestGroup;
  const std::size_t smallest = layout_.smallest();
  const std::size_t largest = limit == 0 ? std::max(kFabricGroup, smallest) : limit;
  if (largest < smallest) return;

  // A few newcomers are tested in groups of the size that everyone would be, to have peers.
  const std::size_t available = fresh.size() + spare.size();
  std::size_t count = groupCount(available, smallest, largest);
  std::size_t wanted = available;
  if (!spare.empty()) {
    const std::size_t size = std::max(available / count, smallest);
    count = (fresh.size() + size - 1) / size;
    if (layout_.crossing()) {
      std::map<std::size_t, std::size_t> perRack;
      for (const NodeIndex node : fresh) count = std::max(count, ++perRack[layout_.rackOf(node)]);
    }
    count = std::min(count, available / size);
    wanted = std::max(count * size, fresh.size());
    if (wanted > count * largest) ++count;
  }
  count = std::min(count, wanted / smallest);
  wanted = std::min(wanted, count * largest);

  fresh.resize(std::min(fresh.size(), wanted));
  Layout::shuffle(fresh, number_);
  std::ranges::stable_sort(fresh, {}, [&](NodeIndex node) { return layout_.rackOf(node); });
  std::vector<Group> hands(count);
  for (std::size_t i = 0; i < fresh.size(); ++i) hands[i % count].push_back(fresh[i]);
  for (std::size_t i = fresh.size(); i < wanted; ++i) {
    Group& hand = hands[i % count];
    auto chosen = std::ranges::find_if(spare, [&](NodeIndex candidate) {
      return std::ranges::none_of(
          hand, [&](NodeIndex node) { return layout_.rackOf(node) == layout_.rackOf(candidate); });
    });
    if (chosen == spare.end()) chosen = spare.begin();
    hand.push_back(*chosen);
    spare.erase(chosen);
  }
  for (Group& hand : hands) add(std::move(hand));
}

}  // namespace rackform::isolation
