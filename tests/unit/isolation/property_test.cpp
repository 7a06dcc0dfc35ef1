#include <random>

#include "tests/unit/isolation/stage.hpp"

namespace rackform::isolation::testing {
namespace {

Stage randomStage(std::mt19937& random, std::size_t fewestTrays) {
  const auto scope = static_cast<Scope>(random() % 4);
  const std::size_t racks = scope == Scope::Tray || scope == Scope::Rack ? 1 : 1 + random() % 4;
  Stage stage(scope, racks, fewestTrays + random() % (19 - fewestTrays));
  if (scope != Scope::Tray && random() % 4 == 0) stage.question.largestGroup = 2;
  return stage;
}

TEST_CASE("any one tray that hangs is blamed, in every small stage") {
  for (const Scope scope : {Scope::Tray, Scope::Rack, Scope::Fabric, Scope::Site}) {
    for (std::size_t trays = 3; trays <= 7; ++trays) {
      for (NodeIndex bad = 0; bad < trays; ++bad) {
        INFO("scope ", static_cast<int>(scope), ", tray ", bad, " of ", trays);
        CHECK(Stage(scope, 1, trays).run(failing({bad})).blamesOnly({bad}));
      }
    }
  }
}

TEST_CASE("lasting faults are blamed, and nothing else") {
  for (unsigned seed = 0; seed < 150; ++seed) {
    CAPTURE(seed);
    std::mt19937 random(seed);
    Stage stage = randomStage(random, 8);
    const std::size_t count = stage.question.nodes.size();
    std::set<NodeIndex> chosen;
    for (std::size_t left = random() % 4; left > 0; --left) chosen.insert(random() % count);
    const Group bad(chosen.begin(), chosen.end());
    // Slowness needs peers, which a whole site lacks, and a healthy group among them.
    const bool slowness = stage.question.scope != Scope::Site && bad.size() == 1;
    stage.run(slowness ? slow(bad) : failing(bad));
    CHECK(stage.blamesOnly(bad));
    CHECK(stage.rounds <= 8);
  }
}

TEST_CASE("a stage ends, and rules the same way twice, whatever its results") {
  for (unsigned seed = 0; seed < 150; ++seed) {
    CAPTURE(seed);
    std::mt19937 random(seed);
    Stage stage = randomStage(random, 1);
    if (stage.question.scope != Scope::Tray) {
      stage.question.smallestGroup = 1 + random() % (stage.question.largestGroup == 2 ? 2 : 3);
    }
    for (Node& node : stage.question.nodes) {
      node.partner = seed % 3 == 0 && random() % 2 == 0;
      node.domains = {"leaf=" + std::to_string(random() % 5)};
    }
    const unsigned failures = random() % 100;
    stage.run([&](Result& result) {
      result.figure = 100 - static_cast<double>(random() % 7);
      if (random() % 100 >= failures) return;
      result.grade = static_cast<Grade>(1 + random() % 3);
      const NodeIndex someone = result.nodes[random() % result.nodes.size()];
      if (random() % 3 == 0) result.named = {someone};
      if (random() % 30 == 0) result.proven = {someone};
    });
    const Ruling again = rule(stage.question);
    for (NodeIndex node = 0; node < again.nodes.size(); ++node) {
      CHECK(again.nodes[node].why == stage.ruling.nodes[node].why);
      CHECK(again.nodes[node].results == stage.ruling.nodes[node].results);
    }
  }
}

}  // namespace
}  // namespace rackform::isolation::testing
