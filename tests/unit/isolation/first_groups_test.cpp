#include "engine/base/error.hpp"
#include "tests/unit/isolation/stage.hpp"

namespace rackform::isolation::testing {
namespace {

std::map<std::size_t, std::size_t> countBySize(const std::vector<Group>& groups) {
  std::map<std::size_t, std::size_t> counts;
  for (const Group& group : groups) ++counts[group.size()];
  return counts;
}

using Sizes = std::map<std::size_t, std::size_t>;

void makePartners(Stage& stage, const Group& except) {
  for (NodeIndex node = 0; node < stage.question.nodes.size(); ++node) {
    stage.question.nodes[node].partner = !holds(except, node);
  }
}

TEST_CASE("a healthy stage with peers takes one round") {
  Stage rack(Scope::Rack, 1, 18);
  rack.question.otherFigures[Stage::shape(18, 1)] = {100, 101};
  std::vector stages{Stage(Scope::Tray, 1, 18), rack, Stage(Scope::Fabric, 8, 18),
                     Stage(Scope::Site, 8, 18)};
  for (Stage& stage : stages) {
    CHECK(stage.run().blamesOnly({}));
    CHECK(stage.rounds == 1);
  }
}

TEST_CASE("fabric groups cross as many racks as they can, and no size is rare") {
  Stage stage(Scope::Fabric, 128, 18);
  CHECK(countBySize(rule(stage.question).next) == Sizes{{16, 144}});

  stage.question.nodes.pop_back();
  const std::vector<Group> groups = rule(stage.question).next;
  for (const Group& group : groups) CHECK(stage.racksIn(group) == group.size());
  std::size_t nodes = 0;
  for (const auto& [size, count] : countBySize(groups)) {
    CHECK((size == 15 || size == 16));
    CHECK(count >= groups.size() / 4);
    nodes += size * count;
  }
  CHECK(nodes == 2303);

  CHECK(countBySize(rule(Stage(Scope::Fabric, 1, 18).question).next) == Sizes{{9, 2}});
}

TEST_CASE("the tray that pairs leave over is tested in the next round") {
  Stage stage(Scope::Fabric, 3, 3);
  stage.question.largestGroup = 2;
  CHECK(countBySize(rule(stage.question).next) == Sizes{{2, 4}});
  CHECK(stage.run().blamesOnly({}));
  CHECK(stage.rounds == 2);
  for (const Result& result : stage.question.results) CHECK(stage.racksIn(result.nodes) == 2);
}

TEST_CASE("partners keep a new tray company, except when it is tested alone") {
  for (const auto& [scope, sizes] : {std::pair(Scope::Tray, Sizes{{1, 1}}),
                                     {Scope::Site, {{64, 1}}},
                                     {Scope::Fabric, {{16, 1}}}}) {
    Stage stage(scope, 16, 4);
    makePartners(stage, {5});
    const std::vector<Group> groups = rule(stage.question).next;
    CHECK(countBySize(groups) == sizes);
    CHECK(holds(groups.at(0), 5));
    if (scope == Scope::Fabric) CHECK(stage.racksIn(groups[0]) == 16);
    CHECK(Stage(stage).run().blamesOnly({}));
    CHECK(stage.run(failing({5})).blamesOnly({5}));
  }
}

TEST_CASE("a partner that has gone bad is blamed, and not the new tray") {
  Stage stage(Scope::Rack, 1, 18);
  makePartners(stage, {5});
  CHECK(stage.run(failing({9})).blamesOnly({9}));
}

TEST_CASE("a new tray that is slow is compared with partners") {
  for (const Scope scope : {Scope::Rack, Scope::Fabric}) {
    Stage stage(scope, scope == Scope::Rack ? 1 : 4, 18);
    makePartners(stage, {5});
    CHECK(stage.run(slow({5})).blamesOnly({5}));
  }
}

TEST_CASE("too few trays for the test are unmeasured") {
  Stage stage(Scope::Rack, 1, 1);
  const Ruling::OfNode verdict = stage.run().ruling.nodes[0];
  CHECK(stage.rounds == 0);
  CHECK(verdict.kind == Kind::Undecided);
  CHECK(verdict.grade == Grade::Unmeasured);
  CHECK(verdict.why.find("needs a group of 2") != std::string::npos);
  CHECK(Stage(Scope::Site, 0, 0).run().rounds == 0);
}

TEST_CASE("rounds may be incomplete, and trays may join") {
  for (const Scope scope : {Scope::Tray, Scope::Rack, Scope::Fabric, Scope::Site}) {
    CAPTURE(static_cast<int>(scope));
    Stage stage(scope, scope == Scope::Tray || scope == Scope::Rack ? 1 : 3, 16);
    const NodeIndex late = stage.question.nodes.size();
    const Faults faults = failing({3, late});
    stage.step(faults, 2);
    stage.step(faults, 2);
    stage.question.nodes.push_back({"late-bad", "r0"});
    stage.question.nodes.push_back({"late-good", "r0"});
    CHECK(stage.run(faults).blamesOnly({3, late}));
  }
}

TEST_CASE("a result for a node that the stage lacks is an error") {
  Stage stage(Scope::Rack, 1, 2);
  stage.question.results = {{.nodes = {0, 2}}};
  CHECK_THROWS_WITH_AS(rule(stage.question),
                       "a result of round 0 holds node 2, but the stage has 2 nodes", Error);
}

}  // namespace
}  // namespace rackform::isolation::testing
