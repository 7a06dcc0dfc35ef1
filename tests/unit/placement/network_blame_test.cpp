#include <fmt/format.h>

#include <random>

#include "tests/unit/isolation/stage.hpp"

namespace rackform::isolation::testing {
namespace {

/// Whether a port is slow in a group, by the port's number.
using PortFault = std::function<bool(const Group& group, int port)>;

/// Pairs that measure four ports each, as ib-write-bw does. Two leaf groups make a pod.
class Rails : public Stage {
 public:
  Rails(std::size_t racks, std::size_t racksPerLeaf, Scope scope = Scope::Fabric)
      : Stage(scope, racks, kTrays), perLeaf_(racksPerLeaf * kTrays) {
    if (scope == Scope::Fabric) question.largestGroup = 2;
    for (NodeIndex node = 0; node < question.nodes.size(); ++node) {
      Node& own = question.nodes[node];
      if (racks > racksPerLeaf) own.zone = fmt::format("group {}", groupOf(node));
      for (int port = 0; port < 4; ++port) {
        auto& path = own.paths[fmt::format("p{}", port)];
        path = {fmt::format("leaf-{}-{}", port, groupOf(node)),
                fmt::format("rail {} in pod {}", port, groupOf(node) / 2),
                fmt::format("rail {}", port)};
        if (scope == Scope::Tray) path.resize(1);
      }
    }
  }

  static constexpr std::size_t kTrays = 18;

  std::size_t groupOf(NodeIndex node) const { return node / perLeaf_; }

  /// Traffic that stays under the leaf does not feel its uplinks.
  bool leaves(const Group& group, std::size_t leafGroup) const {
    return std::ranges::count(group, leafGroup, [&](NodeIndex node) { return groupOf(node); }) == 1;
  }

  /// With `overFloor`, only a comparison can show it.
  Rails& with(const PortFault& isSlow, bool overFloor = false) {
    run([&](Result& result) {
      result.usualPort = 100;
      for (int port = 0; port < 4; ++port) {
        if (!isSlow(result.nodes, port)) continue;
        result.ports.push_back(fmt::format("p{}", port));
        result.figure = 50;
        if (!overFloor) result.grade = Grade::Hardware;
      }
    });
    return *this;
  }

  /// How many nodes each is held against.
  std::map<std::string, std::size_t> parts() const {
    std::map<std::string, std::size_t> counts;
    for (const auto& verdict : ruling.nodes) {
      for (const auto& part : verdict.parts) ++counts[part];
    }
    return counts;
  }

 private:
  std::size_t perLeaf_;
};

using PartCounts = std::map<std::string, std::size_t>;

}  // namespace

TEST_CASE("a leaf with slow uplinks is named, and only its trays are withheld") {
  for (const bool overFloor : {false, true}) {
    for (const std::size_t racksPerLeaf : {1U, 2U}) {
      Rails rails(4 * racksPerLeaf, racksPerLeaf);
      rails.with([&](auto& group, int port) { return port == 2 && rails.leaves(group, 1); },
                 overFloor);
      CHECK(rails.parts() == PartCounts{{"leaf-2-1", 18 * racksPerLeaf}});
      CHECK(rails.nodes(Kind::Cleared).size() == 3 * 18 * racksPerLeaf);
    }
  }
}

TEST_CASE("a rail that is slow across racks is named once, even over its floor") {
  for (const bool overFloor : {false, true}) {
    Rails rails(6, 1);
    rails.with([](auto&, int port) { return port == 1; }, overFloor);
    CHECK(rails.parts() == PartCounts{{"rail 1", 108}});
  }
}

TEST_CASE("a rail's spines in one pod are told from its leaves and from the whole rail") {
  Rails rails(8, 1);
  rails.with([&](auto& group, int port) {
    return port == 3 && (rails.leaves(group, 2) || rails.leaves(group, 3));
  });
  CHECK(rails.parts() == PartCounts{{"rail 3 in pod 1", 36}});
}

TEST_CASE("of two leaves, the one that fails more often is not taken for the bad one") {
  Rails rails(5, 4);
  rails.with([&](auto& group, int port) { return port == 0 && rails.leaves(group, 0); });
  CHECK(rails.parts() == PartCounts{{"rail 0", 90}});
}

TEST_CASE("a new rack's bad leaf does not cost its partners their passes") {
  Rails rails(2, 1);
  rails.question.nodes.resize(22);
  for (NodeIndex node = 18; node < 22; ++node) rails.question.nodes[node].partner = true;
  rails.with([&](auto& group, int port) { return port == 0 && rails.leaves(group, 0); });
  CHECK(rails.nodes(Kind::InBadDomain).size() == 18);
  CHECK(rails.nodes(Kind::Undecided) == Group{18, 19, 20, 21});
}

TEST_CASE("ports that are down name each dead leaf, unless they all are") {
  Rails two(1, 1, Scope::Tray);
  two.with([](auto&, int port) { return port < 2; });
  CHECK(two.parts() == PartCounts{{"leaf-0-0", 18}, {"leaf-1-0", 18}});

  Rails all(1, 1, Scope::Tray);
  all.with([](auto&, int) { return true; });
  CHECK(all.parts().empty());
  CHECK(all.nodes(Kind::Blamed).empty());
}

TEST_CASE("property: a bad leaf and a tray's own bad cable are each found, and nothing else") {
  std::mt19937 random(11);
  for (int trial = 0; trial < 60; ++trial) {
    CAPTURE(trial);
    const std::size_t groups = 4 + random() % 3;
    Rails rails(groups, 1);
    const std::size_t leaf = random() % groups;
    const int rail = static_cast<int>(random() % 4);
    const NodeIndex tray = ((leaf + 1) * 18 + random() % ((groups - 1) * 18)) % (groups * 18);
    const int cable = static_cast<int>(random() % 4);
    rails.with(
        [&](auto& group, int port) {
          return (port == rail && rails.leaves(group, leaf)) ||
                 (port == cable && holds(group, tray));
        },
        trial % 2 == 0);
    CHECK(rails.parts() == PartCounts{{fmt::format("leaf-{}-{}", rail, leaf), 18}});
    CHECK(rails.nodes(Kind::Blamed) == Group{tray});
    CHECK(rails.nodes(Kind::Cleared).size() == (groups - 1) * 18 - 1);
  }
}

}  // namespace rackform::isolation::testing
