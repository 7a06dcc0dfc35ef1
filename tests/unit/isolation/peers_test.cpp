#include <cmath>

#include "tests/unit/isolation/stage.hpp"

namespace rackform::isolation::testing {
namespace {

/// The positions of the trays that are behind their peers.
Group behind(const std::vector<double>& figures, const std::vector<double>& elsewhere = {}) {
  Stage stage(Scope::Tray, 1, figures.size());
  stage.question.otherFigures[Stage::shape(1, 1)] = elsewhere;
  stage.step([&](Result& result) { result.figure = figures[result.nodes[0]]; });
  Group positions;
  for (const auto& [position, figure] : rule(stage.question).behindPeers) {
    positions.push_back(position);
  }
  return positions;
}

TEST_CASE("a figure is behind when it is more than the tolerance under healthy peers") {
  CHECK(behind({90}).empty());
  CHECK(behind({100, 90}) == Group{1});
  CHECK(behind({100, 96}).empty());
  CHECK(behind({90, 100, 90}) == Group{0, 2});
  CHECK(behind({100, 100, 100, 94.9, 95.1}) == Group{3});
  CHECK(behind({100, 101, 99, 100, 130}).empty());
  CHECK(behind({90, 90, 90, 90, 90, 90, 90, 90, 90}, {100, 100}).size() == 9);
  CHECK(behind({100, NAN, INFINITY, 100}, {NAN, -1}).empty());
}

TEST_CASE("a bad tray does not outvote a good group by being in many") {
  Stage stage(Scope::Rack, 1, 8);
  stage.question.results = {{{6, 7}, 0, Grade::Pass, 100, "pair"}};
  for (int round = 1; round <= 5; ++round) {
    stage.question.results.push_back(
        {{0, static_cast<NodeIndex>(round)}, round, Grade::Pass, 90, "pair"});
  }
  const Ruling ruling = rule(stage.question);
  CHECK(ruling.behindPeers.size() == 5);
  CHECK(ruling.behindPeers.at(5) == 100);
}

TEST_CASE("only figures of one shape are compared") {
  Stage stage(Scope::Tray, 1, 4);
  stage.run([](Result& result) {
    if (result.nodes[0] > 0) return;
    result.figure = 50;
    result.shape = "an older GPU";
  });
  CHECK(stage.blamesOnly({}));
}

TEST_CASE("peers never turn a failure into a pass") {
  Stage stage(Scope::Tray, 1, 4);
  stage.run([](Result& result) { result.grade = Grade::Hardware; });
  CHECK(stage.nodes(Kind::Cleared).empty());
}

TEST_CASE("a rack with no peers is compared within itself") {
  for (NodeIndex bad = 0; bad < 17; ++bad) {
    CAPTURE(bad);
    CHECK(Stage(Scope::Rack, 1, 17).run(slow({bad})).blamesOnly({bad}));
  }
  Stage unfigured(Scope::Rack, 1, 18);
  CHECK(unfigured.run([](Result& result) { result.figure.reset(); }).rounds == 1);
}

TEST_CASE("one figure from another rack outweighs pairs that are all slow alike") {
  Stage stage(Scope::Rack, 1, 17);
  stage.question.otherFigures[Stage::shape(2, 1)] = {110};
  CHECK(stage.run().nodes(Kind::InBadDomain).size() == 17);
}

TEST_CASE("slow suspects are not cleared by being compared with each other") {
  for (const Group& bad : {Group{0, 1}, Group{0, 2, 4}, Group{1, 2, 3, 5, 7}}) {
    Stage stage(Scope::Rack, 1, 12);
    stage.question.otherFigures[Stage::shape(12, 1)] = {100, 100};
    CHECK(stage.run(slow(bad)).blamesOnly(bad));
  }
}

}  // namespace
}  // namespace rackform::isolation::testing
