#include "tests/unit/isolation/stage.hpp"

namespace rackform::isolation::testing {
namespace {

Faults naming(NodeIndex bad, NodeIndex named, Grade grade = Grade::Hardware) {
  return [=](Result& result) {
    if (!holds(result.nodes, bad)) return;
    result.grade = grade;
    if (holds(result.nodes, named)) result.named = {named};
  };
}

/// Fails the tests of a node whose turn, counted from 0, is listed.
Faults failingAt(NodeIndex bad, const Group& turns, bool named = false) {
  return [=, turn = std::size_t{0}](Result& result) mutable {
    if (!holds(result.nodes, bad) || !holds(turns, turn++)) return;
    result.grade = Grade::Hardware;
    if (named) result.named = {bad};
  };
}

bool says(const Stage& stage, NodeIndex node, const std::string& words) {
  return stage.ruling.nodes[node].why.find(words) != std::string::npos;
}

Stage siteWithLeaves(Scope scope) {
  Stage stage(scope, 16, 8);
  for (NodeIndex node = 0; node < 128; ++node) {
    stage.question.nodes[node].domains = {"leaf=" + std::to_string(node % 8),
                                          "spine=" + std::to_string(node % 4)};
  }
  return stage;
}

Group nodesWhere(std::size_t count, const std::function<bool(NodeIndex)>& wanted) {
  Group nodes;
  for (NodeIndex node = 0; node < count; ++node) {
    if (wanted(node)) nodes.push_back(node);
  }
  return nodes;
}

TEST_CASE("a rack's culprit is confirmed, and the survivors pass together") {
  Stage stage(Scope::Rack, 1, 18);
  CHECK(stage.run(failing({7})).blamesOnly({7}));
  CHECK(stage.rounds == 4);
  CHECK(stage.question.results[stage.ruling.nodes[0].results[0]].nodes.size() == 17);

  const Ruling::OfNode& verdict = stage.ruling.nodes[7];
  CHECK(verdict.grade == Grade::Hardware);
  std::set<Group> groups;
  for (const std::size_t position : verdict.results) {
    CHECK(stage.question.results[position].grade == Grade::Hardware);
    groups.insert(stage.question.results[position].nodes);
  }
  CHECK(groups.size() == 2);
}

TEST_CASE("a right hint saves a round, and a wrong one blames nobody for it") {
  Stage right(Scope::Rack, 1, 4);
  CHECK(right.run(naming(2, 2)).blamesOnly({2}));
  CHECK(right.rounds == 3);
  CHECK(Stage(Scope::Rack, 1, 18).run(naming(2, 9)).blamesOnly({2}));

  Stage victims(Scope::Rack, 1, 18);
  victims.run([](Result& result) {
    if (!holds(result.nodes, 2)) return;
    result.grade = Grade::Hardware;
    result.named = {result.nodes[0] == 2 ? result.nodes[1] : result.nodes[0]};
  });
  CHECK(victims.blamesOnly({2}));
}

TEST_CASE("proof needs no second test") {
  Stage stage(Scope::Rack, 1, 4);
  stage.run([](Result& result) {
    if (!holds(result.nodes, 1)) return;
    result.grade = Grade::Hardware;
    result.named = result.proven = {1};
  });
  CHECK(stage.blamesOnly({1}));
  CHECK(stage.question.results.size() == 2);
}

TEST_CASE("twenty adapters that fail only across racks are found at once") {
  Stage stage(Scope::Fabric, 128, 18);
  const Group bad = nodesWhere(2304, [](NodeIndex node) { return node % 119 == 3; });
  stage.run([&](Result& result) {
    if (stage.racksIn(result.nodes) > 1) slow(bad)(result);
  });
  CHECK(stage.blamesOnly(bad));
  CHECK(stage.rounds <= 3);
}

TEST_CASE("the domain that explains most is blamed, and not its trays") {
  for (const auto& [domain, step] : {std::pair("leaf=3", 8U), {"spine=3", 4U}}) {
    for (const Scope scope : {Scope::Fabric, Scope::Site}) {
      Stage stage = siteWithLeaves(scope);
      const Group under = nodesWhere(128, [step = step](NodeIndex n) { return n % step == 3; });
      Group bad = under;
      bad.push_back(40);
      stage.run(failing(bad));
      CHECK(stage.nodes(Kind::InBadDomain) == under);
      CHECK(stage.nodes(Kind::Blamed) == Group{40});
      CHECK(stage.nodes(Kind::Undecided).empty());
      for (const NodeIndex node : under) CHECK(stage.ruling.nodes[node].domain == domain);
    }
  }
}

TEST_CASE("a rack is blamed when all of it fails and other racks pass") {
  for (const Scope scope : {Scope::Tray, Scope::Rack}) {
    Stage stage(scope, 1, 18);
    const Faults everyone = [](Result& result) { result.grade = Grade::Hardware; };
    CHECK(Stage(stage).run(everyone).nodes(Kind::Undecided).size() == 18);

    stage.question.otherFigures[Stage::shape(1, 1)] = {100};
    CHECK(stage.run(everyone).nodes(Kind::InBadDomain).size() == 18);
    CHECK(stage.ruling.nodes[0].domain == "rack=r0");
    CHECK(stage.rounds == 2);
  }
}

TEST_CASE("a rack is blamed when it is slow beside others, and its pairs are alike") {
  Stage stage(Scope::Rack, 1, 18);
  stage.question.otherFigures[Stage::shape(18, 1)] = {110, 110};
  CHECK(stage.run().nodes(Kind::InBadDomain).size() == 18);
}

TEST_CASE("a site finds a rack whose trays fail only beside each other") {
  Stage stage(Scope::Site, 4, 18);
  const Group rack = nodesWhere(72, [](NodeIndex node) { return node / 18 == 2; });
  stage.run([&](Result& result) {
    if (std::ranges::count_if(result.nodes, [&](NodeIndex n) { return holds(rack, n); }) >= 2) {
      result.grade = Grade::Hardware;
    }
  });
  CHECK(stage.nodes(Kind::InBadDomain) == rack);
  CHECK(stage.nodes(Kind::Cleared).size() == 54);
}

TEST_CASE("no tray is blamed when nearly all fail, or when the test itself breaks") {
  Stage most(Scope::Tray, 1, 18);
  most.run(failing(nodesWhere(18, [](NodeIndex node) { return node > 1; })));
  CHECK(most.nodes(Kind::Cleared) == Group{0, 1});
  CHECK(most.nodes(Kind::Undecided).size() == 16);

  Stage broken(Scope::Fabric, 8, 18);
  broken.run([](Result& result) {
    if (result.round > 0 || holds(result.nodes, 0)) result.grade = Grade::Hardware;
  });
  CHECK(broken.nodes(Kind::Blamed).empty());
  CHECK(broken.nodes(Kind::InBadDomain).empty());
  CHECK(broken.ruling.nodes[0].kind == Kind::Undecided);

  Stage two(Scope::Rack, 1, 2);
  CHECK(two.run(naming(0, 0)).nodes(Kind::Undecided).size() == 2);
  CHECK(two.rounds == 2);
}

TEST_CASE("a failure that does not come back is repeated, a named one more often") {
  const auto testsOf = [](const Stage& stage) {
    return std::ranges::count_if(stage.question.results,
                                 [](const Result& result) { return holds(result.nodes, 3); });
  };
  Stage anonymous(Scope::Fabric, 8, 8);
  Stage named = anonymous;
  CHECK(anonymous.run(failingAt(3, {0})).blamesOnly({}));
  CHECK(named.run(failingAt(3, {0}, true)).blamesOnly({}));
  CHECK(says(anonymous, 3, "not reproduced"));
  CHECK(says(named, 3, "not reproduced"));
  CHECK(testsOf(anonymous) == 4);
  CHECK(testsOf(named) > testsOf(anonymous));
}

TEST_CASE("a tray that keeps turning up in failures is blamed as intermittent") {
  Stage alone(Scope::Tray, 1, 4);
  CHECK(alone.run(failingAt(3, {0, 3})).blamesOnly({3}));
  CHECK(says(alone, 3, "intermittent: it failed 2 of 4"));

  Stage rack(Scope::Rack, 1, 18);
  CHECK(rack.run(failingAt(3, {0, 2, 4, 6, 8, 10, 12})).blamesOnly({3}));
  CHECK(says(rack, 3, "intermittent"));
}

TEST_CASE("a bad setting or a missing tool is narrowed, and keeps its grade") {
  for (const Grade grade : {Grade::Configuration, Grade::Unmeasured}) {
    for (const Scope scope : {Scope::Tray, Scope::Rack, Scope::Fabric, Scope::Site}) {
      Stage stage(scope, 1, 18);
      CHECK(Stage(stage).run(naming(4, 4, grade)).blamesOnly({4}));
      CHECK(stage.run(failing({4}, grade)).blamesOnly({4}));
      CHECK(stage.ruling.nodes[4].grade == grade);
      if (scope == Scope::Tray) CHECK(stage.rounds == 1);
    }
  }
}

TEST_CASE("no rounds are spent when every group ends alike") {
  const auto rounds = [](Stage stage, bool named) {
    stage.run([&](Result& result) {
      result.grade = Grade::Configuration;
      if (named) result.named = result.nodes;
    });
    CHECK(stage.nodes(Kind::Undecided).size() == stage.question.nodes.size());
    CHECK(stage.ruling.nodes[0].grade == Grade::Configuration);
    return stage.rounds;
  };
  CHECK(rounds(Stage(Scope::Tray, 1, 18), false) == 1);
  CHECK(rounds(Stage(Scope::Fabric, 8, 18), false) == 1);
  CHECK(rounds(Stage(Scope::Rack, 1, 18), true) == 1);
  // A single group that names nobody may be one tray's doing.
  CHECK(rounds(Stage(Scope::Rack, 1, 18), false) == 2);
}

}  // namespace
}  // namespace rackform::isolation::testing
