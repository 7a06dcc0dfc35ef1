#include "engine/domain/nvlink/moves.hpp"

#include <doctest/doctest.h>

#include <algorithm>
#include <random>

using namespace rackform::nvlink;

namespace {

using Standing = Tray::Standing;

/// Trays t0, t1, ... of two GPUs each, in the default partition.
Situation factoryRack(const std::vector<std::string>& partitionOfEach) {
  Situation rack{.partitions = {{kDefaultId, "Default Partition", {}, kMulticastGroups}}};
  for (const auto& partition : partitionOfEach) {
    const Guid first = 10 * (rack.trays.size() + 1);
    rack.trays.push_back({"t" + std::to_string(rack.trays.size()), partition, {first, first + 1}});
    rack.partitions[0].gpus.insert({{first, ""}, {first + 1, ""}});
    if (!partition.empty()) rack.declared[partition];
  }
  return rack;
}

/// Makes at most `writes` of the moves' writes, and insists on the controller's rules.
void carryOut(Situation& rack, const Moves& moves, int writes = 1000) {
  auto& partitions = rack.partitions;
  const auto withId = [&](int id) {
    const auto found = std::ranges::find(partitions, id, &Partition::id);
    REQUIRE(found != partitions.end());
    return found;
  };
  for (const Partition& gone : moves.dissolved) {
    if (writes-- > 0) partitions.erase(withId(gone.id));
  }
  for (const Partition& made : moves.created) {
    if (writes-- <= 0) return;
    int groups = made.multicastLimit;
    for (const Partition& other : partitions) {
      REQUIRE((other.id != made.id && other.name != made.name));
      groups += other.multicastLimit;
    }
    REQUIRE(groups <= kMulticastGroups);
    partitions.push_back(made);
    rack.made.insert(made.id);
  }
  for (const Move& move : moves.moves) {
    for (const auto& [guid, from] : move.gpus) {
      if (from && writes-- > 0) REQUIRE(withId(*from)->gpus.erase(guid) == 1);
      if (writes-- <= 0) return;
      REQUIRE(partitionWith(partitions, {guid}) == nullptr);
      withId(move.to)->gpus[guid];
    }
  }
  for (const Partition& gone : moves.emptied) {
    if (writes-- <= 0) return;
    REQUIRE(withId(gone.id)->gpus.empty());
    partitions.erase(withId(gone.id));
  }
}

std::string placeOf(const Situation& rack, std::size_t tray) {
  const Partition* partition = partitionWith(rack.partitions, rack.trays[tray].gpus);
  return partition == nullptr ? "" : partition->name;
}

Situation settledRack(const std::vector<std::string>& partitionOfEach) {
  Situation rack = factoryRack(partitionOfEach);
  carryOut(rack, planMoves(rack));
  return rack;
}

bool doesNothing(const Moves& moves) {
  return !moves.changesPartitions() && moves.moves.empty() && moves.emptied.empty();
}

}  // namespace

TEST_CASE("a rack with no declared partition keeps the default one") {
  CHECK(doesNothing(planMoves(factoryRack({"", ""}))));
}

TEST_CASE("the default partition goes for its multicast groups, and unnamed trays stay together") {
  const Situation rack = settledRack({"a", "", ""});
  CHECK(placeOf(rack, 0) == "a");
  CHECK(placeOf(rack, 1) == kUnassigned);
  CHECK(placeOf(rack, 2) == kUnassigned);
  CHECK(rack.partitions.size() == 2);
}

TEST_CASE("a partition that needs no multicast group disturbs only its own trays") {
  Situation rack = factoryRack({"a", ""});
  rack.declared["a"].multicastLimit = 0;
  const Moves moves = planMoves(rack);
  CHECK(moves.dissolved.empty());
  REQUIRE(moves.moves.size() == 1);
  CHECK(moves.moves[0].gpus[0].from == kDefaultId);
}

TEST_CASE("a protected tray keeps the default partition, and a lost one does not") {
  Situation rack = factoryRack({"a", "", ""});
  rack.trays[2].standing = Standing::Protected;
  rack.trays[2].why = "is held";
  SUBCASE("even if its GPUs are unknown") {
    rack.trays[2].gpus.clear();
  }
  SUBCASE("if they are known") {}
  const Moves held = planMoves(rack);
  CHECK(doesNothing(held));
  REQUIRE(held.refused.size() == 1);
  CHECK(held.refused.at("t0").ends_with("t2 is held"));

  rack.trays[2].standing = Standing::Lost;
  CHECK(planMoves(rack).moves.size() == 2);
}

TEST_CASE("someone else's partition is left alone, and one that the site forgot is too") {
  Situation rack = settledRack({"a", "b"});
  rack.declared.erase("b");
  rack.trays[1].partition.clear();
  CHECK(doesNothing(planMoves(rack)));

  rack.trays[1].partition = "a";
  CHECK(planMoves(rack).emptied.at(0).name == "b");
  rack.made.clear();
  CHECK(doesNothing(planMoves(rack)));
  CHECK(planMoves(rack).refused.at("t1").find("did not make") != std::string::npos);
}

TEST_CASE("a tray that is taken off a partition's members leaves it") {
  Situation rack = settledRack({"a", "a"});
  rack.trays[1].partition.clear();
  const Moves moves = planMoves(rack);
  CHECK(moves.dissolved.empty());
  REQUIRE(moves.moves.size() == 1);
  CHECK(moves.moves[0].toName == kUnassigned);
}

TEST_CASE("only a declared setting that differs makes a partition anew, and the others are kept") {
  Situation rack = factoryRack({"a", "b"});
  rack.declared["a"].multicastLimit = 400;
  carryOut(rack, planMoves(rack));
  rack.declared["a"] = {};
  CHECK(doesNothing(planMoves(rack)));

  rack.declared["a"].resiliency = Resiliency::FullBandwidth;
  const Moves moves = planMoves(rack);
  CHECK(moves.dissolved.at(0).name == "a");
  CHECK(moves.created.at(0).multicastLimit == 400);
  CHECK(moves.moves.size() == 1);
}

TEST_CASE("nothing is deleted for a partition that could not then be made") {
  Situation rack = settledRack({"a", "b"});
  rack.partitions.push_back({900, "theirs", {}, 900});
  SUBCASE("for want of multicast groups") {
    rack.declared["a"].multicastLimit = 400;
  }
  SUBCASE("for want of its ID") {
    rack.declared["a"].id = 900;
  }
  const Moves moves = planMoves(rack);
  CHECK(doesNothing(moves));
  CHECK(moves.refused.contains("t0"));
}

TEST_CASE("from any cut through any change, the next plan places every free tray, once") {
  std::mt19937 random(5);
  const std::vector<std::string> names{"", "a", "b", "c"};
  int dissolving = 0;
  for (int round = 0; round < 400; ++round) {
    CAPTURE(round);
    Situation rack = factoryRack({"", "", "", "", ""});
    for (int change = 0; change < 4; ++change) {
      for (const char* name : {"a", "b", "c"}) {
        rack.declared[name].multicastLimit = random() % 3 == 0 ? 0 : 320;
      }
      for (Tray& tray : rack.trays) {
        tray.partition = names[random() % names.size()];
        tray.standing = change % 2 == 0 && random() % 8 == 0 ? Standing::Protected : Standing::Free;
      }
      const Situation before = rack;
      dissolving += planMoves(rack).dissolved.empty() ? 0 : 1;
      carryOut(rack, planMoves(rack), static_cast<int>(random() % 12));
      const Moves rest = planMoves(rack);
      carryOut(rack, rest);
      CHECK(doesNothing(planMoves(rack)));
      if (change % 2 == 1) CHECK(rest.refused.empty());
      for (std::size_t at = 0; at < rack.trays.size(); ++at) {
        const Tray& tray = rack.trays[at];
        CHECK(placeOf(rack, at) != "");
        if (tray.standing == Standing::Protected) {
          CHECK(placeOf(rack, at) == placeOf(before, at));
        } else if (!rest.refused.contains(tray.name)) {
          CHECK((tray.partition.empty() ? !rack.declared.contains(placeOf(rack, at))
                                        : placeOf(rack, at) == tray.partition));
        }
      }
    }
  }
  CHECK(dissolving > 400);
}
