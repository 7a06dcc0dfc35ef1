#include "engine/domain/placement/leaf_groups.hpp"

#include <algorithm>
#include <map>
#include <numeric>

namespace rackform::placement {
namespace {

constexpr int kImpossible = -1;

/// The most room in so many groups of some pods, and how many of them the last pod gives.
struct Cell {
  int room = kImpossible;
  std::size_t taken = 0;
};

/// By how many of the pods were looked at, and then by the number of groups.
using Table = std::vector<std::vector<Cell>>;

/// From the table for sets that use one pod less. Each pod has its roomiest groups first.
Table withOneMorePod(const Table& fewer, const std::vector<std::vector<std::size_t>>& pods,
                     const std::vector<GroupRoom>& groups) {
  const std::size_t counts = fewer.front().size();
  Table table(fewer.size(), std::vector<Cell>(counts));
  for (std::size_t pod = 0; pod < pods.size(); ++pod) {
    for (std::size_t count = 1; count < counts; ++count) {
      Cell best{table[pod][count].room, 0};
      int own = 0;
      for (std::size_t taken = 1; taken <= std::min(count, pods[pod].size()); ++taken) {
        own += groups[pods[pod][taken - 1]].room;
        const int rest = fewer[pod][count - taken].room;
        if (rest != kImpossible && rest + own > best.room) best = {rest + own, taken};
      }
      table[pod + 1][count] = best;
    }
  }
  return table;
}

}  // namespace

/// The roomiest groups give the count. Filling the roomiest pods first may then miss it, so the
/// pods are chosen as in a knapsack.
std::vector<std::size_t> fewestGroups(const std::vector<GroupRoom>& groups, int wanted) {
  std::vector<std::size_t> order(groups.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater{}, [&](std::size_t at) { return groups[at].room; });
  std::size_t count = 0;
  for (int room = 0; room < wanted; room += groups[order[count++]].room) {
    if (count == order.size()) return {};
  }

  std::map<int, std::vector<std::size_t>> byPod;
  for (const std::size_t at : order) byPod[groups[at].pod].push_back(at);
  std::vector<std::vector<std::size_t>> pods;
  pods.reserve(byPod.size());
  for (auto& entry : byPod) pods.push_back(std::move(entry.second));

  std::vector<Table> tables{Table(pods.size() + 1, std::vector<Cell>(count + 1))};
  for (auto& row : tables.front()) row.front().room = 0;
  while (tables.back().back().back().room < wanted) {
    tables.push_back(withOneMorePod(tables.back(), pods, groups));
  }

  std::vector<std::size_t> chosen;
  std::size_t used = tables.size() - 1;
  for (std::size_t pod = pods.size(); chosen.size() < count; --pod) {
    const std::size_t taken = tables[used][pod][count - chosen.size()].taken;
    std::copy_n(pods[pod - 1].begin(), taken, std::back_inserter(chosen));
    if (taken > 0) --used;
  }
  std::ranges::sort(chosen);
  return chosen;
}

}  // namespace rackform::placement
