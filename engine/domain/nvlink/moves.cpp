#include "engine/domain/nvlink/moves.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "engine/base/text.hpp"

namespace rackform::nvlink {
namespace {

using Standing = Tray::Standing;

/// One try at a plan. A tray that it refuses stays where it is, which may undo the rest.
class MovePlanner {
 public:
  /// `stuck` are the free trays that earlier tries could not place.
  MovePlanner(const Situation& situation, const std::map<std::string, std::string>& stuck)
      : situation_(situation), partitions_(situation.partitions), stuck_(stuck) {}

  Moves run() && {
    refuseTraysOfOthers();
    for (const Partition& partition : partitions_) {
      if (isWanted(partition.name) && mustBeRemade(partition)) remake(partition);
    }
    if (!findObstacles().empty()) dissolveWhatIsEmptied();
    if (!findObstacles().empty()) dissolveDefault();
    for (const auto& [name, why] : findObstacles()) refuseMovesTo(name, why);
    for (const auto& name : missing()) result_.created.push_back(describe(name));
    for (const Tray& tray : situation_.trays) addMove(tray);
    for (const Partition& partition : partitions_) {
      if (!isDissolved(partition) && willBeEmpty(partition)) result_.emptied.push_back(partition);
    }
    return std::move(result_);
  }

  /// Whether it is where it should be, if no partition goes.
  bool isSettled(const Tray& tray) const { return targetOf(tray).empty(); }

 private:
  bool isFree(const Tray& tray) const {
    return tray.standing == Standing::Free && !stuck_.contains(tray.name);
  }
  bool isWanted(const std::string& name) const {
    return std::ranges::count(situation_.trays, name, &Tray::partition) > 0;
  }
  bool isOurs(const Partition& partition) const {
    return situation_.declared.contains(partition.name) || situation_.made.contains(partition.id);
  }
  bool isOthers(const Partition& partition) const {
    return partition.id != kDefaultId && partition.name != kUnassigned && !isOurs(partition);
  }
  bool isDissolved(const Partition& partition) const {
    return std::ranges::count(result_.dissolved, partition.id, &Partition::id) > 0;
  }
  static bool holds(const Partition& partition, const Tray& tray) {
    return std::ranges::any_of(tray.gpus, [&](Guid gpu) { return partition.gpus.contains(gpu); });
  }

  /// Of those that are not dissolved.
  template <typename Test>
  const Partition* find(const Test& test) const {
    const auto found = std::ranges::find_if(
        partitions_, [&](const Partition& one) { return !isDissolved(one) && test(one); });
    return found == partitions_.end() ? nullptr : &*found;
  }
  const Partition* named(const std::string& name) const {
    return find([&](const Partition& one) { return one.name == name; });
  }
  const Partition* othersWith(const Tray& tray) const {
    return find([&](const Partition& one) { return isOthers(one) && holds(one, tray); });
  }

  bool isPartitionedHere() const {
    return std::ranges::any_of(situation_.trays,
                               [](auto& one) { return !one.partition.empty(); }) ||
           std::ranges::any_of(partitions_, [&](const Partition& one) { return isOurs(one); });
  }

  /// The name of the partition that it must move to. Empty if it stays.
  std::string targetOf(const Tray& tray) const {
    const Partition* present = partitionWith(partitions_, tray.gpus);
    if (present != nullptr && isDissolved(*present)) present = nullptr;
    if (!tray.partition.empty()) {
      return present != nullptr && present->name == tray.partition ? "" : tray.partition;
    }
    if ((present != nullptr && !situation_.declared.contains(present->name)) ||
        othersWith(tray) != nullptr || !isPartitionedHere()) {
      return {};
    }
    const Partition* factory =
        find([](const Partition& one) { return one.id == kDefaultId && !one.byLocation; });
    return factory != nullptr && named(kUnassigned) == nullptr ? factory->name : kUnassigned;
  }
  bool moves(const Tray& tray) const { return isFree(tray) && !targetOf(tray).empty(); }

  void refuseTraysOfOthers() {
    for (const Tray& tray : situation_.trays) {
      const Partition* other = othersWith(tray);
      if (other == nullptr || !moves(tray)) continue;
      result_.refused[tray.name] = fmt::format(
          "its GPUs are in partition {} ('{}'), which this site did not make; take them out of it, "
          "or declare a partition of that name",
          other->id, other->name);
    }
  }

  void refuseMovesTo(const std::string& name, const std::string& why) {
    for (const Tray& tray : situation_.trays) {
      if (moves(tray) && targetOf(tray) == name) result_.refused.emplace(tray.name, why);
    }
  }

  bool mustBeRemade(const Partition& partition) const {
    const Declared& declared = situation_.declared.at(partition.name);
    const auto joins = [&](const Tray& tray) {
      return moves(tray) && tray.partition == partition.name;
    };
    return declared.id.value_or(partition.id) != partition.id ||
           declared.multicastLimit.value_or(partition.multicastLimit) != partition.multicastLimit ||
           (declared.resiliency && partition.resiliency &&
            declared.resiliency != partition.resiliency) ||
           (partition.byLocation && std::ranges::any_of(situation_.trays, joins));
  }

  /// Why it cannot be deleted with its GPUs in it; empty if it can.
  std::string keeperOf(const Partition& partition) const {
    std::size_t known = 0;
    for (const Tray& tray : situation_.trays) {
      for (const Guid gpu : tray.gpus) known += partition.gpus.count(gpu);
    }
    for (const Tray& tray : situation_.trays) {
      if (isFree(tray) || tray.standing == Standing::Lost) continue;
      if (tray.gpus.empty() ? known < partition.gpus.size() : holds(partition, tray)) {
        return tray.name + " " + (stuck_.contains(tray.name) ? "cannot be moved" : tray.why);
      }
    }
    return {};
  }

  void remake(const Partition& partition) {
    const auto isMember = [&](const Tray& tray) {
      return isFree(tray) && tray.partition == partition.name;
    };
    if (std::ranges::none_of(situation_.trays, isMember)) return;
    const std::string keeper = keeperOf(partition);
    if (keeper.empty()) result_.dissolved.push_back(partition);
    for (const Tray& tray : situation_.trays) {
      if (keeper.empty() || !isMember(tray)) continue;
      result_.refused.emplace(
          tray.name, fmt::format("partition '{}' must be made anew to be as declared, and {}",
                                 partition.name, keeper));
    }
  }

  bool willBeEmpty(const Partition& partition) const {
    if (!isOurs(partition) || isWanted(partition.name)) return false;
    std::size_t leaving = 0;
    for (const Tray& tray : situation_.trays) {
      if (!moves(tray)) continue;
      if (targetOf(tray) == partition.name) return false;
      for (const Guid gpu : tray.gpus) leaving += partition.gpus.count(gpu);
    }
    return leaving == partition.gpus.size();
  }

  void dissolveWhatIsEmptied() {
    for (const Partition& partition : partitions_) {
      if (!isDissolved(partition) && willBeEmpty(partition)) result_.dissolved.push_back(partition);
    }
  }

  void dissolveDefault() {
    const Partition* factory = find([](const Partition& one) { return one.id == kDefaultId; });
    if (factory == nullptr || groupsWanted() <= freeGroups()) return;
    const std::string keeper = keeperOf(*factory);
    if (keeper.empty()) result_.dissolved.push_back(*factory);
    for (const auto& name : missing()) {
      if (keeper.empty() || limitOf(name) == 0) continue;
      refuseMovesTo(name, fmt::format("the default partition must go before '{}' can have "
                                      "multicast groups, and {}",
                                      name, keeper));
    }
  }

  std::set<std::string> missing() const {
    std::set<std::string> names;
    for (const Tray& tray : situation_.trays) {
      if (moves(tray) && named(targetOf(tray)) == nullptr) names.insert(targetOf(tray));
    }
    return names;
  }

  /// One that is made anew keeps what the site does not declare.
  Declared settingsOf(const std::string& name) const {
    const auto found = situation_.declared.find(name);
    Declared settings = found == situation_.declared.end() ? Declared{} : found->second;
    if (const auto old = std::ranges::find(partitions_, name, &Partition::name);
        old != partitions_.end()) {
      if (!settings.resiliency) settings.resiliency = old->resiliency;
      if (!settings.multicastLimit) settings.multicastLimit = old->multicastLimit;
    }
    return settings;
  }
  int limitOf(const std::string& name) const {
    return settingsOf(name).multicastLimit.value_or(kUsualMulticastLimit);
  }
  int groupsWanted() const {
    int groups = 0;
    for (const auto& name : missing()) groups += limitOf(name);
    return groups;
  }
  int freeGroups() const {
    int free = kMulticastGroups;
    for (const Partition& one : partitions_) free -= isDissolved(one) ? 0 : one.multicastLimit;
    return std::max(free, 0);
  }

  /// Why each of the missing partitions that cannot be made cannot.
  std::map<std::string, std::string> findObstacles() const {
    std::map<std::string, std::string> obstacles;
    int free = freeGroups();
    for (const auto& name : missing()) {
      const auto id = settingsOf(name).id;
      if (const Partition* taken = find([&](const Partition& one) { return one.id == id; })) {
        obstacles[name] = fmt::format("partition '{}' is to have the ID {}, which '{}' has", name,
                                      taken->id, taken->name);
      } else if (limitOf(name) > free) {
        obstacles[name] = fmt::format(
            "partition '{}' needs {} multicast groups, and the rack's other partitions leave {}; "
            "lower a multicastLimit",
            name, limitOf(name), free);
      } else {
        free -= limitOf(name);
      }
    }
    return obstacles;
  }

  /// The ID of one that has only just gone is not used again, so that a stale clique shows.
  Partition describe(const std::string& name) const {
    const auto isTaken = [&](int id) {
      return std::ranges::count(partitions_, id, &Partition::id) > 0 ||
             std::ranges::count(result_.created, id, &Partition::id) > 0 ||
             std::ranges::any_of(situation_.declared,
                                 [&](const auto& one) { return one.second.id == id; });
    };
    int lowest = 1;
    while (isTaken(lowest)) ++lowest;
    const Declared settings = settingsOf(name);
    return {.id = settings.id.value_or(lowest),
            .name = name,
            .resiliency = settings.resiliency.value_or(Resiliency::AdaptiveBandwidth),
            .multicastLimit = limitOf(name)};
  }

  void addMove(const Tray& tray) {
    if (!moves(tray)) return;
    Move move{.tray = tray.name, .toName = targetOf(tray)};
    const Partition* target = named(move.toName);
    move.to = target != nullptr
                  ? target->id
                  : std::ranges::find(result_.created, move.toName, &Partition::name)->id;
    std::set<std::string> sources;
    for (const Guid guid : tray.gpus) {
      const Partition* source = partitionWith(partitions_, {guid});
      if (source != nullptr && source == target) continue;
      sources.insert(source == nullptr ? "(none)" : source->name);
      const bool goes = source != nullptr && isDissolved(*source);
      move.dissolved = move.dissolved || goes;
      move.gpus.push_back({guid, source == nullptr || goes ? std::optional<int>() : source->id});
    }
    move.from = joined({sources.begin(), sources.end()}, ", ");
    result_.moves.push_back(std::move(move));
  }

  const Situation& situation_;
  const std::vector<Partition>& partitions_;
  const std::map<std::string, std::string>& stuck_;
  Moves result_;
};

}  // namespace

const Partition* partitionWith(const std::vector<Partition>& partitions,
                               const std::vector<Guid>& gpus) {
  const auto found = std::ranges::find_if(partitions, [&](const Partition& partition) {
    return std::ranges::all_of(gpus, [&](Guid gpu) { return partition.gpus.contains(gpu); });
  });
  return gpus.empty() || found == partitions.end() ? nullptr : &*found;
}

Moves planMoves(const Situation& situation) {
  std::map<std::string, std::string> stuck;
  while (true) {
    Moves moves = MovePlanner(situation, stuck).run();
    if (!moves.refused.empty()) {
      stuck.merge(moves.refused);
      continue;
    }
    // One that had to move only to make way for others is fine where it is.
    for (const Tray& tray : situation.trays) {
      if (!stuck.contains(tray.name)) continue;
      if (!tray.partition.empty() || !MovePlanner(situation, stuck).isSettled(tray)) {
        moves.refused[tray.name] = stuck.at(tray.name);
      }
    }
    return moves;
  }
}

}  // namespace rackform::nvlink
