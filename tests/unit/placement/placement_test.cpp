#include "engine/domain/placement/placement.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <map>
#include <numeric>
#include <optional>
#include <random>

#include "engine/domain/placement/leaf_groups.hpp"
#include "tests/unit/placement/hall.hpp"

namespace rackform::testing {
namespace {

using placement::completed;
using placement::Placement;
using placement::Sizes;
using placement::Topology;

/// Forms Megatron's groups from the ranks, and looks up where each member runs.
bool groupsShareNvlink(const Placement& placed, const Sizes& sizes) {
  std::map<std::pair<int, int>, std::set<std::string>> domainsByGroup;
  for (int rank = 0; rank < sizes.gpus; ++rank) {
    const auto domain = placed.trays.at(std::size_t(rank / placed.ranksPerTray))->domain();
    const int tensor = rank % sizes.tensor;
    const int replica = rank / sizes.tensor / sizes.expert;
    domainsByGroup[{-1, rank / sizes.tensor}].insert(domain);
    domainsByGroup[{tensor, replica}].insert(domain);
  }
  return std::ranges::all_of(domainsByGroup, [](auto& group) { return group.second.size() == 1; });
}

/// Up to nine leaf groups in up to four pods. With `straddling`, a rack may be in two of them.
Topology randomTopology(std::mt19937& random, bool straddling) {
  const auto upTo = [&](unsigned most) { return static_cast<int>(random() % most) + 1; };
  Topology topology{.fabric = "compute", .tiers = 3};
  const int groups = upTo(9);
  const bool partitioned = upTo(4) == 1;
  std::vector<int> podOf(std::size_t(groups) + 1);
  for (int& pod : podOf) pod = upTo(4);
  for (int rack = 0, racks = groups + upTo(6); rack < racks; ++rack) {
    int group = upTo(unsigned(groups));
    const bool split = upTo(4) == 1;
    for (int tray = 0, trays = upTo(9); tray < trays; ++tray) {
      if (straddling && tray == 3) group = upTo(unsigned(groups));
      topology.trays.push_back({.name = fmt::format("r{}-c{}", rack, tray),
                                .rack = fmt::format("r{}", rack),
                                .gpus = 4,
                                .active = upTo(12) != 1,
                                .nvlinkPartition = split && upTo(2) == 1 ? "a" : "",
                                .leafGroup = group,
                                .pod = podOf[std::size_t(group)],
                                .partition = partitioned && upTo(2) == 1 ? "blue" : ""});
    }
  }
  placement::sortByLocality(topology.trays);
  return topology;
}

/// The fewest leaf groups, and then pods, of all the sets of leaf groups that hold the job.
std::optional<std::pair<int, int>> bruteForce(const Topology& topology, const Sizes& sizes,
                                              const std::set<std::string>& leftOut) {
  const int segment = std::lcm(sizes.tensor * sizes.expert, 4);
  std::map<std::pair<std::string, std::string>, std::map<int, int>> gpusByDomainAndGroup;
  std::map<int, int> podOf;
  for (const auto& tray : topology.trays) {
    podOf[tray.leafGroup] = tray.pod;
    if (!tray.active || leftOut.contains(tray.name)) continue;
    gpusByDomainAndGroup[{tray.partition, tray.domain()}][tray.leafGroup] += 4;
  }
  std::optional<std::pair<int, int>> best;
  for (unsigned set = 1; set < 1U << unsigned(podOf.rbegin()->first); ++set) {
    const auto has = [&](int group) { return (set >> unsigned(group - 1) & 1U) != 0; };
    std::map<std::string, int> room;
    for (const auto& [domain, byGroup] : gpusByDomainAndGroup) {
      int gpus = 0;
      for (const auto& [group, own] : byGroup) gpus += has(group) ? own : 0;
      room[domain.first] += gpus / segment * segment;
    }
    if (std::ranges::none_of(room, [&](auto& one) { return one.second >= sizes.gpus; })) continue;
    std::set<int> pods;
    for (const auto& [group, pod] : podOf) {
      if (has(group)) pods.insert(pod);
    }
    const std::pair cost(std::popcount(set), static_cast<int>(pods.size()));
    best = std::min(best.value_or(cost), cost);
  }
  return best;
}

}  // namespace

TEST_CASE("DeepSeek-V3 on 8,192 GPUs takes 128 racks, and 114 lack 14") {
  const Sizes sizes = completed({.gpus = 8192, .tensor = 1, .pipeline = 4, .expert = 32});
  const std::string spec = "{type: infiniband, switch: qm9700, capacity: 128}";
  Topology topology = topologyOf(hallOf(128, spec));
  const Placement placed = place(topology, sizes, {});
  CHECK(placed.racks == 128);
  CHECK(placed.pods == 16);
  CHECK(placed.trays.size() == 2048);
  CHECK(groupsShareNvlink(placed, sizes));

  // Each rack has two trays to spare, and no more.
  CHECK(place(topology, sizes, {"r005-c01", "r005-c09"}).racks == 128);
  CHECK(refusalOf([&] {
          place(topology, sizes, {"r005-c01", "r005-c02", "r005-c09"});
        }).starts_with("the job lacks 1 rack:"));
  CHECK(refusalOf([&] { place(topologyOf(hallOf(114, spec)), sizes, {}); }) ==
        "the job lacks 14 racks: it takes 8192 GPUs, and there is room for 7296; TP 1 x EP 32 "
        "needs 8 trays in one NVLink domain, so a whole rack gives 64 of its 72 GPUs");
}

TEST_CASE("sizes are completed by Megatron's rule, and refused where they do not divide") {
  CHECK(completed({.gpus = 64, .tensor = 2, .pipeline = 4, .expert = 8}).data == 8);
  CHECK(completed({.tensor = 2, .pipeline = 4, .expert = 8, .data = 16}).gpus == 128);
  const auto refusal = [](Sizes sizes) { return refusalOf([&] { completed(sizes); }); };
  CHECK(refusal({.tensor = 8}).ends_with("give --gpus or --dp"));
  CHECK(refusal({.gpus = 100, .tensor = 8})
            .starts_with("TP 8 x PP 1 x EP 1 is 8, which does not divide 100 GPUs"));
  CHECK(refusal({.gpus = 64, .tensor = 8, .data = 4}).ends_with("is 32 GPUs, not 64"));
  CHECK(refusal({.expert = 8, .data = 12}).starts_with("EP 8 does not divide DP 12"));
  CHECK(refusal({.tensor = 9'000'000, .pipeline = 9'000'000, .data = 9'000'000})
            .starts_with("these sizes take more than"));
}

TEST_CASE("a job takes whole trays or a part of one, and a group no more than a rack") {
  const Topology topology = topologyOf(hallOf(4, ""));
  const auto placed = [&](Sizes sizes) { return place(topology, completed(sizes), {}); };
  CHECK(placed({.gpus = 2}).ranksPerTray == 2);
  CHECK(placed({.gpus = 144, .tensor = 72}).racks == 2);
  CHECK(placed({.gpus = 144}).leafGroups == 0);
  CHECK(refusalOf([&] { placed({.gpus = 6}); }) == "6 GPUs do not fill whole trays of 4");
  CHECK(refusalOf([&] { placed({.gpus = 128, .tensor = 4, .expert = 32}); }) ==
        "TP 4 x EP 32 needs 128 GPUs in one NVLink domain, and a rack has 72");
}

TEST_CASE("a job that fits one rack is not spread over a roomier leaf group") {
  const Topology topology = topologyOf(hallOf(5, "{type: infiniband, switch: q3400, capacity: 8}"));
  const auto placed =
      place(topology, completed({.gpus = 72}), {"r001-c01", "r002-c01", "r003-c01", "r004-c01"});
  CHECK(placed.racks == 1);
  CHECK(placed.trays.front()->name == "r005-c01");
}

TEST_CASE("racks that the fabric does not reach are not used") {
  const auto topology =
      topologyOf(hallOf(3, "{type: infiniband, switch: qm9700, racks: [r003, r001]}"));
  CHECK(place(topology, completed({.gpus = 144}), {}).trays.front()->rack == "r003");
  CHECK(refusalOf([&] {
          place(topology, completed({.gpus = 148}), {});
        }).starts_with("the job lacks 1 rack"));
}

TEST_CASE("the roomiest pod is passed over if it would take more leaf groups") {
  const std::vector<placement::GroupRoom> groups{{1, 9}, {2, 4}, {2, 4}, {2, 4},
                                                 {2, 4}, {3, 8}, {3, 8}, {4, 9}};
  CHECK(placement::fewestGroups(groups, 16) == std::vector<std::size_t>{5, 6});
  CHECK(placement::fewestGroups(groups, 51).empty());
}

TEST_CASE("property: a placement is sound, and none crosses fewer leaf groups or then pods") {
  std::mt19937 random(5);
  int placedJobs = 0;
  int refusedJobs = 0;
  for (int trial = 0; trial < 600; ++trial) {
    CAPTURE(trial);
    const bool straddling = trial % 4 == 0;
    const Topology topology = randomTopology(random, straddling);
    std::set<std::string> leftOut;
    for (const auto& tray : topology.trays) {
      if (random() % 10 == 0) leftOut.insert(tray.name);
    }
    const int tensor = std::array{1, 2, 3, 4, 8}.at(random() % 5);
    const int expert = std::array{1, 1, 2, 4}.at(random() % 4);
    const int gpus = std::lcm(tensor * expert, 4) * static_cast<int>(random() % 16 + 1);
    const Sizes sizes = completed({.gpus = gpus, .tensor = tensor, .expert = expert});
    const auto best = bruteForce(topology, sizes, leftOut);
    if (!best) {
      CHECK_THROWS_AS(place(topology, sizes, leftOut), Error);
      ++refusedJobs;
      continue;
    }
    const Placement placed = place(topology, sizes, leftOut);
    ++placedJobs;
    REQUIRE(std::ssize(placed.trays) * placed.ranksPerTray == gpus);
    CHECK(std::set(placed.trays.begin(), placed.trays.end()).size() == placed.trays.size());
    CHECK(groupsShareNvlink(placed, sizes));
    std::set<int> groups;
    std::set<int> pods;
    for (const auto* tray : placed.trays) {
      CHECK((tray->active && !leftOut.contains(tray->name)));
      CHECK(tray->partition == placed.trays.front()->partition);
      groups.insert(tray->leafGroup);
      pods.insert(tray->pod);
    }
    CHECK(std::ssize(groups) == placed.leafGroups);
    CHECK(std::ssize(pods) == placed.pods);
    if (straddling) continue;
    CHECK(std::pair(placed.leafGroups, placed.pods) == *best);
    CHECK(std::ranges::is_sorted(
        placed.trays, {}, [](const auto* tray) { return std::pair(tray->pod, tray->leafGroup); }));
  }
  CHECK(placedJobs > 200);
  CHECK(refusedJobs > 50);
}

}  // namespace rackform::testing
