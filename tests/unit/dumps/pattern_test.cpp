#include "engine/domain/cabling/pattern.hpp"

#include <algorithm>
#include <array>
#include <random>

#include "engine/base/text.hpp"
#include "engine/domain/cabling/dump.hpp"
#include "tests/unit/dumps/samples.hpp"
#include "tests/unit/fabric_design/requests.hpp"

namespace rackform::testing {
namespace {

using ProblemKind = cabling::Problem::Kind;

/// A line for each, without the reason.
std::string instructionsFor(const cabling::Seen& seen, std::optional<ProblemKind> except = {}) {
  std::string text;
  for (const auto& problem : cabling::inferPattern(seen).problems) {
    if (problem.kind == except) continue;
    text += std::string(nameOf(problem.kind)) + ": " +
            problem.detail.substr(0, problem.detail.find(':')) + '\n';
  }
  return text;
}

cabling::Seen capturedDump(const std::string& name) {
  return cabling::readDump(fabricCapture("ibnetdiscover/" + name), name);
}

std::size_t portsMissing(const cabling::Pattern& pattern) {
  std::size_t count = 0;
  for (const auto& problem : pattern.problems) {
    if (problem.kind == ProblemKind::Missing) count += problem.ports.size();
  }
  return count;
}

struct Hall {
  cabling::Seen seen = seenOf(railDesign(8, 18));

  cabling::SeenEnd& at(const std::string& node, int port) {
    for (auto& link : seen.links) {
      for (auto* end : {&link.one, &link.other}) {
        if (seen.nodeAt(*end).name == node && end->port == std::to_string(port)) return *end;
      }
    }
    throw Error("no cable there");
  }

  template <typename Test>
  void unplug(const Test& test) {
    std::erase_if(seen.links, [&](const auto& link) { return test(link.one) || test(link.other); });
  }

  void pull(const std::string& node, int port) {
    const auto gone = at(node, port);
    unplug([&](const auto& end) { return end.node == gone.node && end.port == gone.port; });
  }

  void remove(const std::string& name) {
    unplug([&](const auto& end) { return seen.nodeAt(end).name == name; });
    seen = cabling::readDump(dumpText(seen, Format::Ports), "x");
  }

  void forgetHostNames() {
    for (auto& node : seen.nodes) {
      if (node.kind == cabling::SeenNode::Kind::Adapter) node.name = node.adapter = "";
    }
  }

  std::string found() const { return instructionsFor(seen); }
};

TEST_CASE("the real 8-rack dump lacks a leaf, and has cables astray" * withoutFabricCaptures()) {
  const auto seen = capturedDump("gb200-8rack-ndr.txt");
  CHECK(instructionsFor(seen, ProblemKind::Missing) ==
        "absent-switch: check the power and uplinks of A09-P1-IBLEAF-03-01\n"
        "swapped: swap the cables in ports 11 and 12 of A09-P1-IBLEAF-02-01\n"
        "swapped: swap the cables in ports 11 and 14 of A09-P1-IBLEAF-04-01\n"
        "swapped: swap the cables in ports 2 and 4 of B09-P1-IBLEAF-01-06\n"
        "swapped: swap the cables in ports 7 and 8 of B09-P1-IBLEAF-02-06\n"
        "swapped: swap the cables in ports 35 and 36 of A09-P1-IBLEAF-04-04\n"
        "swapped: swap the cables in ports 47 and 48 of A09-P1-IBLEAF-04-04\n"
        "swapped: swap the cables in ports 35 and 36 of B09-P1-IBLEAF-04-08\n"
        "wrong-rail: swap the cables in port 1 of B09-P1-IBLEAF-03-08 and port 1 of "
        "B09-P1-IBLEAF-04-08\n");
  const auto pattern = cabling::inferPattern(seen);
  CHECK(portsMissing(pattern) == 31 * 18 - 532);
  CHECK(has(joined(pattern.rules, "\n"), "4 rails (HCA-1, HCA-2, HCA-5, HCA-6), in 8 groups"));
}

TEST_CASE("Selene lacks only uplinks, and small dumps show nothing" * withoutFabricCaptures()) {
  const auto pattern = cabling::inferPattern(capturedDump("selene-compute-hdr.txt"));
  CHECK(pattern.problems.size() == 13 + 16);
  CHECK(portsMissing(pattern) == 13 + 16);
  CHECK(has(joined(pattern.rules, "\n"), "in 25 groups"));
  CHECK(instructionsFor(capturedDump("small-lab.txt")).empty());
  CHECK(instructionsFor(capturedDump("ports-mode-edr.txt")).empty());
  CHECK(instructionsFor(cabling::readDump(fabricCapture("netq/topology-graph.json"), "x")).empty());
}

TEST_CASE("a generated fabric breaks no pattern, however it is filled") {
  std::mt19937 random(5);
  const auto upTo = [&](int most) { return 1 + int(random() % unsigned(most)); };
  for (int run = 0; run < 60; ++run) {
    const fabric::Demand demand{.model = std::array{kQm9700, kQ3400, kSn5600}.at(random() % 3),
                                .racks = upTo(10),
                                .hostsPerRack = upTo(18),
                                .rails = upTo(4),
                                .planes = upTo(2),
                                .oversubscription = double(upTo(3)),
                                .tiers = run % 4 == 0 ? 3 : 0};
    auto request = requestFor(demand);
    for (int position = 0; position < demand.racks; ++position) {
      if (position > 0 && upTo(4) == 1) continue;
      request.racks.push_back(rackAt(position, demand.hostsPerRack));
      for (auto& host : request.racks.back().hosts) host.active = upTo(12) > 1;
    }
    CAPTURE(run);
    CHECK(instructionsFor(seenOf(fabric::generate(request))) == "");
  }
}

TEST_CASE_FIXTURE(Hall, "each fault gives one instruction") {
  std::string expected;
  SUBCASE("two hosts on one leaf") {
    std::swap(at("leaf-02-06", 7), at("leaf-02-06", 8));
    expected = "swapped: swap the cables in ports 7 and 8 of leaf-02-06\n";
  }
  SUBCASE("two hosts on every rail") {
    for (const auto* leaf : {"leaf-01-01", "leaf-02-01", "leaf-03-01", "leaf-04-01"}) {
      std::swap(at(leaf, 3), at(leaf, 9));
      expected += std::string("swapped: swap the cables in ports 3 and 9 of ") + leaf + '\n';
    }
  }
  SUBCASE("two rails") {
    std::swap(at("leaf-01-02", 5), at("leaf-03-02", 5));
    expected = "wrong-rail: swap the cables in port 5 of leaf-01-02 and port 5 of leaf-03-02\n";
  }
  SUBCASE("two whole rails") {
    for (int port = 1; port <= 18; ++port) {
      std::swap(at("leaf-01-02", port), at("leaf-03-02", port));
    }
    expected =
        "wrong-rail: exchange the host cables of leaf-01-02 and leaf-03-02, or correct their "
        "names\n";
  }
  SUBCASE("two racks") {
    std::swap(at("leaf-01-02", 5), at("leaf-01-03", 6));
    expected = "swapped: swap the cables in port 5 of leaf-01-02 and port 6 of leaf-01-03\n";
  }
  SUBCASE("a host in a spare port") {
    at("leaf-01-02", 5).port = "20";
    expected = "off-pattern: move the cable in port 20 of leaf-01-02 to port 5\n";
  }
  SUBCASE("a host's cable is out") {
    pull("leaf-04-08", 18);
    expected = "missing: connect r8-c18 to port 18 of leaf-04-08, as on the other rails\n";
  }
  SUBCASE("a host is off") {
    remove("r3-c4");
  }
  SUBCASE("an uplink is out") {
    pull("leaf-02-01", 35);
    expected =
        "missing: connect port 35 of leaf-02-01 to port 3 of spine-02, as on the other leaves\n";
  }
  SUBCASE("two uplinks at their leaf") {
    std::swap(at("leaf-01-01", 33), at("leaf-01-01", 40));
    expected = "swapped: swap the cables in ports 33 and 40 of leaf-01-01\n";
  }
  SUBCASE("two uplinks at one spine") {
    std::swap(at("spine-03", 1), at("spine-03", 9));
    expected = "swapped: swap the cables in ports 1 and 9 of spine-03\n";
  }
  SUBCASE("two uplinks at two spines") {
    std::swap(at("spine-03", 1), at("spine-04", 9));
    expected = "swapped: swap the cables in port 1 of spine-03 and port 9 of spine-04\n";
  }
  SUBCASE("a cable between leaves") {
    seen.links.push_back({{at("leaf-01-01", 1).node, "30"}, {at("leaf-02-01", 1).node, "30"}});
    expected =
        "off-pattern: take out the cable between port 30 of leaf-01-01 and port 30 of leaf-02-01\n";
  }
  SUBCASE("a slow cable") {
    seen.links[0].gbps = 200;
    seen.links[0].speed = "2xNDR";
    expected = "slow: clean, reseat or replace the cable in port 1 of leaf-01-01\n";
  }
  SUBCASE("a leaf is off") {
    remove("leaf-04-08");
    expected = "absent-switch: check the power and uplinks of leaf-04-08\n";
  }
  SUBCASE("a leaf is off, and hosts have no names") {
    remove("leaf-03-01");
    forgetHostNames();
    expected = "absent-switch: check the power and uplinks of leaf-03-01\n";
  }
  SUBCASE("a leaf is off, and switches have no pattern in their names") {
    remove("leaf-03-01");
    for (auto& node : seen.nodes) {
      if (node.name == "leaf-01-01") node.name = "alice";
    }
    expected =
        "absent-switch: check the power and uplinks of the other leaves in the group of alice\n";
  }
  SUBCASE("a leaf has no hosts") {
    for (int port = 1; port <= 18; ++port) pull("leaf-02-02", port);
    expected = "missing: connect the hosts to leaf-02-02\n";
  }
  SUBCASE("a spine is off") {
    remove("spine-04");
    expected = "absent-switch: check the power and cables of spine-04\n";
  }
  SUBCASE("only some switches were asked") {
    remove("leaf-04-08");
    pull("leaf-02-01", 35);
    seen.asked = {"leaf-01-01", "leaf-03-01", "leaf-04-01"};
  }
  CHECK(found() == expected);
}

TEST_CASE("any two cables that change places are one swap, which mends them") {
  const auto clean = seenOf(railDesign(4, 18));
  std::mt19937 random(7);
  for (int run = 0; run < 60; ++run) {
    Hall hall{clean};
    const std::size_t first = run % 2 == 0 ? 0 : clean.links.size() / 2;  // Hosts', or uplinks.
    auto& one = hall.seen.links[first + random() % (clean.links.size() / 2)];
    auto& other = hall.seen.links[first + random() % (clean.links.size() / 2)];
    if (&one == &other) continue;
    std::swap(one.other, other.other);
    const auto problems = cabling::inferPattern(hall.seen).problems;
    CAPTURE(hall.found());
    REQUIRE(problems.size() == 1);
    const auto& ports = problems[0].ports;
    std::swap(hall.at(ports[0].node, std::stoi(ports[0].port)),
              hall.at(ports[1].node, std::stoi(ports[1].port)));
    CHECK(cablesOf(hall.seen) == cablesOf(clean));
  }
}

}  // namespace
}  // namespace rackform::testing
