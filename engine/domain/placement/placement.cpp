#include "engine/domain/placement/placement.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <numeric>
#include <optional>
#include <tuple>

#include "engine/base/error.hpp"
#include "engine/base/text.hpp"
#include "engine/domain/placement/leaf_groups.hpp"

namespace rackform::placement {
namespace {

/// In the topology's order, which is also that of their addresses.
using TrayList = std::vector<const Tray*>;

/// Trays of one NVLink domain: a whole number of segments.
using Block = TrayList;

auto costOf(const Placement& placement) {
  return std::tuple(placement.leafGroups, placement.pods, placement.domains);
}

Placement measured(TrayList trays, int ranksPerTray) {
  std::set<int> leafGroups;
  std::set<int> pods;
  std::set<std::string> domains;
  std::set<std::string_view> racks;
  for (const Tray* tray : trays) {
    if (tray->leafGroup != 0) leafGroups.insert(tray->leafGroup);
    if (tray->leafGroup != 0) pods.insert(tray->pod);
    domains.insert(tray->domain());
    racks.insert(tray->rack);
  }
  const auto count = [](const auto& set) { return static_cast<int>(set.size()); };
  return {std::move(trays), ranksPerTray,   count(leafGroups),
          count(pods),      count(domains), count(racks)};
}

/// Places a job on trays that are alike and can all reach each other. It deals in segments: the
/// fewest whole trays that hold whole tensor and expert groups.
class Pool {
 public:
  Pool(TrayList trays, const Sizes& sizes)
      : trays_(std::move(trays)),
        sizes_(sizes),
        ranksPerTray_(std::min(trays_.front()->gpus, sizes.gpus)),
        segment_(std::size_t(std::lcm(sizes.span(), ranksPerTray_) / ranksPerTray_)),
        wanted_(std::size_t(sizes.gpus / ranksPerTray_)) {}

  bool fillsTrays() const { return sizes_.gpus % ranksPerTray_ == 0; }

  /// Of trays.
  std::size_t room() const {
    std::size_t total = 0;
    for (const Block& block : blocks(false)) total += block.size();
    return total;
  }

  std::optional<Placement> place() const {
    if (!fillsTrays() || room() < wanted_) return std::nullopt;
    // The first is exact where each domain is in one leaf group. The second also uses the segments
    // that straddle two, and the third finds a domain that holds the whole job.
    std::optional<Placement> best;
    for (const auto& offered :
         {inFewestGroups(blocks(true)), inFewestGroups(blocks(false)), blocks(false)}) {
      auto trays = takeFrom(offered);
      if (trays.size() < wanted_) continue;
      auto next = measured(std::move(trays), ranksPerTray_);
      if (!best || costOf(next) < costOf(*best)) best = std::move(next);
    }
    return best;
  }

  /// Why place() gives nothing. A whole rack has `rackTrays`.
  std::string refusal(std::size_t rackTrays) const {
    if (!fillsTrays()) {
      return fmt::format("{} GPUs do not fill whole trays of {}", sizes_.gpus, ranksPerTray_);
    }
    const auto gpusIn = [&](std::size_t trays) { return trays * std::size_t(ranksPerTray_); };
    if (segment_ > rackTrays) {
      return fmt::format("TP {} x EP {} needs {} GPUs in one NVLink domain, and a rack has {}",
                         sizes_.tensor, sizes_.expert, gpusIn(segment_), gpusIn(rackTrays));
    }
    const std::size_t perRack = rackTrays / segment_ * segment_;
    const std::size_t free = room();
    std::string text = fmt::format("the job lacks {}: it takes {} GPUs, and there is room for {}",
                                   counted((wanted_ - free + perRack - 1) / perRack, "rack"),
                                   sizes_.gpus, gpusIn(free));
    if (const auto& partition = trays_.front()->partition; !partition.empty()) {
      text += " in the partition " + partition;
    }
    if (segment_ > 1) {
      text += fmt::format(
          "; TP {} x EP {} needs {} in one NVLink domain, so a whole rack gives {} of its {} GPUs",
          sizes_.tensor, sizes_.expert, counted(segment_, "tray"), gpusIn(perRack),
          gpusIn(rackTrays));
    }
    return text;
  }

 private:
  std::vector<Block> blocks(bool withinLeafGroups) const {
    std::map<std::pair<std::string, int>, std::size_t> positions;
    std::vector<Block> found;
    for (const Tray* tray : trays_) {
      const auto [position, added] = positions.try_emplace(
          {tray->domain(), withinLeafGroups ? tray->leafGroup : 0}, found.size());
      if (added) found.emplace_back();
      found[position->second].push_back(tray);
    }
    for (Block& block : found) block.resize(block.size() / segment_ * segment_);
    std::erase(found, Block{});
    return found;
  }

  /// A block counts for the leaf group of its first tray.
  std::vector<Block> inFewestGroups(std::vector<Block> all) const {
    std::map<int, std::size_t> positions;
    std::vector<GroupRoom> groups;
    for (const Block& block : all) {
      const auto [position, added] = positions.try_emplace(block[0]->leafGroup, groups.size());
      if (added) groups.push_back({block[0]->pod});
      groups[position->second].room += static_cast<int>(block.size());
    }
    const auto chosen = fewestGroups(groups, static_cast<int>(wanted_));
    std::erase_if(all, [&](const Block& block) {
      return !std::ranges::binary_search(chosen, positions.at(block[0]->leafGroup));
    });
    return all;
  }

  /// From the largest blocks, in the order of the ranks.
  TrayList takeFrom(std::vector<Block> offered) const {
    std::ranges::stable_sort(offered, std::greater{}, &Block::size);
    std::size_t left = wanted_;
    for (Block& block : offered) {
      block.resize(std::min(block.size(), left));
      left -= block.size();
    }
    std::ranges::sort(offered);
    TrayList trays;
    for (const Block& block : offered) trays.insert(trays.end(), block.begin(), block.end());
    return trays;
  }

  TrayList trays_;
  Sizes sizes_;
  int ranksPerTray_;
  std::size_t segment_;  // In trays, like the next.
  std::size_t wanted_;
};

std::size_t largestRackOf(const Topology& topology) {
  std::map<std::string_view, std::size_t> counts;
  std::size_t largest = 0;
  for (const Tray& tray : topology.trays) largest = std::max(largest, ++counts[tray.rack]);
  return largest;
}

}  // namespace

Placement place(const Topology& topology, const Sizes& sizes,
                const std::set<std::string>& leftOut) {
  std::map<std::pair<std::string, int>, TrayList> alike;
  for (const Tray& tray : topology.trays) {
    if (tray.active && tray.gpus > 0 && !topology.isOffFabric(tray) &&
        !leftOut.contains(tray.name)) {
      alike[{tray.partition, tray.gpus}].push_back(&tray);
    }
  }
  if (alike.empty()) throw Error("no compute tray is left for the job");

  std::vector<Pool> pools;
  std::optional<Placement> best;
  for (auto& entry : alike) {
    auto next = pools.emplace_back(std::move(entry.second), sizes).place();
    if (next && (!best || costOf(*next) < costOf(*best))) best = std::move(next);
  }
  if (best) return std::move(*best);
  const Pool& nearest = *std::ranges::max_element(
      pools, {}, [](const Pool& pool) { return std::pair(pool.fillsTrays(), pool.room()); });
  throw Error(nearest.refusal(largestRackOf(topology)) +
              (pools.size() > 1 ? "; a job stays inside one partition, on trays of one size" : ""));
}

}  // namespace rackform::placement
