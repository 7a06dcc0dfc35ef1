#include <doctest/doctest.h>

#include <algorithm>
#include <utility>

#include "engine/base/text.hpp"
#include "tests/unit/cabling/laid_fabric.hpp"

namespace rackform::testing {
namespace {

using cabling::compare;

/// "kind: detail [hosts]", a line for each.
std::string toDo(const cabling::Comparison& comparison) {
  std::vector<std::string> lines;
  lines.reserve(comparison.problems.size());
  for (const auto& problem : comparison.problems) {
    lines.push_back(std::string(nameOf(problem.kind)) + ": " + problem.detail + " [" +
                    joined(problem.hosts, " ") + "]");
  }
  return joined(lines, "\n");
}

/// Two racks of three hosts on two rails: leaf-RAIL-RACK, with uplinks in ports 6 to 8.
struct SmallFabric {
  explicit SmallFabric(const FabricSize& size = {}) : design(generatedFabric(size)) {}

  std::string found(const cabling::Identities& known = {}, const cabling::Focus& focus = {}) const {
    return toDo(compare(design, laid.seen(), known, focus));
  }

  void unnameAll(bool switches) {
    for (const auto& node : design.nodes) {
      if (node.isSwitch() == switches) laid.aliases[node.name] = "";
    }
  }

  fabric::Design design;
  LaidFabric laid{design};
};

const std::string kSwapOnLeaf =
    "swapped: swap the cables in ports 1 and 2 of leaf-02-01: they should lead to r1-c1 mlx5_1 and "
    "r1-c2 mlx5_1 [r1-c1 r1-c2]";

TEST_CASE_FIXTURE(SmallFabric, "compare: a fabric that is as designed has every cable sound") {
  const auto result = compare(design, laid.seen());
  CHECK(toDo(result) == "");
  CHECK(result.cables == 24);
  CHECK(result.sound == 24);
  CHECK(result.unverified == 0);
}

TEST_CASE_FIXTURE(SmallFabric, "compare: each fault is one instruction") {
  std::string expected;
  SUBCASE("a swap on a leaf") {
    laid.exchange({"leaf-02-01", "1"}, {"leaf-02-01", "2"});
    expected = kSwapOnLeaf;
  }
  SUBCASE("a swap on a host is undone there") {
    laid.exchange({"leaf-01-02", "3"}, {"leaf-02-02", "3"});
    expected =
        "wrong-rail: swap the cables in ports mlx5_0 and mlx5_1 of r2-c3: they should lead to "
        "leaf-01-02 port 3 and leaf-02-02 port 3; r2-c3 mlx5_0 is on rail 2, and belongs on rail 1 "
        "[r2-c3]";
  }
  SUBCASE("uplinks that are swapped on one switch spoil nobody's traffic") {
    laid.exchange({"leaf-01-01", "6"}, {"leaf-01-01", "7"});
    expected =
        "swapped: swap the cables in ports 6 and 7 of leaf-01-01: they should lead to spine-01 "
        "port 1 and spine-02 port 1 []";
  }
  SUBCASE("a cable in a free port") {
    laid.exchange({"leaf-01-01", "2"}, {"leaf-01-01", "5"});
    expected =
        "miswired: move the cable in port 5 of leaf-01-01 to its port 2: it comes from r1-c2 "
        "mlx5_0 [r1-c2]";
  }
  SUBCASE("a cable in an adapter that the design does not use") {
    laid.exchange({"r1-c1", "mlx5_1"}, {"r1-c1", "mlx5_2"});
    expected =
        "miswired: move the cable in port mlx5_2 of r1-c1 to its port mlx5_1: it comes from "
        "leaf-02-01 port 1 [r1-c1]";
  }
  SUBCASE("a dead uplink concerns the hosts of its leaf") {
    laid.linkAt({"leaf-01-02", "8"}).gbps = 0;
    expected =
        "missing: connect port 8 of leaf-01-02 to port 3 of spine-03, or reseat that cable: it has "
        "no link [r2-c1 r2-c2 r2-c3]";
  }
  SUBCASE("a slow link, and not one that a tool rounds") {
    laid.linkAt({"r1-c1", "mlx5_0"}).gbps = 200;
    laid.linkAt({"r1-c2", "mlx5_0"}).gbps = 388;
    expected =
        "slow: reseat, clean or replace the cable from port mlx5_0 of r1-c1 to port 1 of "
        "leaf-01-01: it runs at 200 Gb/s, and should at 400 [r1-c1]";
  }
  SUBCASE("a cable too many") {
    laid.links.push_back({{"leaf-01-01", "5"}, {"leaf-01-02", "5"}, 400});
    expected =
        "unexpected: remove the cable from port 5 of leaf-01-02 to leaf-01-01 port 5, unless it is "
        "wanted: the design lacks it []";
  }
  SUBCASE("a dead leaf") {
    laid.powerOff("leaf-02-02");
    expected =
        "absent-switch: install leaf-02-02, or check its power and its cables: 6 links to it are "
        "down, and none is up [r2-c1 r2-c2 r2-c3]";
  }
  SUBCASE("a host that is off") {
    laid.powerOff("r1-c2");
    expected =
        "missing: power on r1-c2, or connect its cables: none of its ports has a link [r1-c2]";
  }
  SUBCASE("a rack that is off") {
    for (const char* host : {"r2-c1", "r2-c2", "r2-c3"}) laid.powerOff(host);
    expected =
        "missing: power on r2-c[1-3], or connect their cables: none of their ports has a link "
        "[r2-c1 r2-c2 r2-c3]";
  }
  CHECK(found() == expected);
}

TEST_CASE_FIXTURE(SmallFabric, "compare: three cables in a ring of wrong ports are three moves") {
  laid.exchange({"leaf-01-01", "1"}, {"leaf-01-01", "2"});
  laid.exchange({"leaf-01-01", "2"}, {"leaf-01-01", "3"});
  const auto problems = compare(design, laid.seen()).problems;
  REQUIRE(problems.size() == 3);
  for (const auto& problem : problems) {
    laid.linkAt(problem.ports.at(2)).upper = problem.ports.at(1);
  }
  CHECK(found() == "");
}

TEST_CASE_FIXTURE(SmallFabric, "compare: names are read in any case, with a domain, and as HCA-n") {
  laid.aliases = {{"r1-c1", "R1-C1.dc.example.com"}, {"leaf-02-01", "LEAF-02-01"}};
  laid.exchange({"leaf-02-01", "1"}, {"leaf-02-01", "2"});
  auto seen = laid.seen();
  for (auto& node : seen.nodes) {
    if (!node.adapter.empty()) node.adapter = node.adapter == "mlx5_0" ? "HCA-1" : "HCA-2";
  }
  const auto result = compare(design, seen);
  CHECK(toDo(result) == kSwapOnLeaf);
  CHECK(result.unverified == 0);
  CHECK(result.remarks.empty());
}

TEST_CASE_FIXTURE(SmallFabric, "compare: an adapter with no usable name is unverified") {
  SUBCASE("none") {
    laid.aliases = {{"r1-c1", ""}, {"r1-c2", ""}};
  }
  SUBCASE("one that the design lacks") {
    laid.aliases = {{"r1-c1", "a"}, {"r1-c2", "b"}};
  }
  SUBCASE("one that two hosts claim") {
    laid.aliases = {{"r1-c2", "r1-c1"}};
  }
  laid.exchange({"leaf-02-01", "1"}, {"leaf-02-01", "2"});
  const auto result = compare(design, laid.seen());
  CHECK(toDo(result) == "");
  CHECK(result.unverified == 4);
  CHECK(joined(result.unverifiedHosts, " ") == "r1-c1 r1-c2");
  CHECK(found(laid.identities()) == kSwapOnLeaf);
}

TEST_CASE_FIXTURE(SmallFabric, "compare: a swap shows when only one of its hosts has a name") {
  laid.aliases["r1-c2"] = "";
  laid.exchange({"leaf-02-01", "1"}, {"leaf-02-01", "2"});
  CHECK(found() == kSwapOnLeaf);
}

TEST_CASE_FIXTURE(SmallFabric, "compare: a GUID outranks a description") {
  laid.aliases = {{"r1-c1", "r1-c2"}, {"r1-c2", "r1-c1"}};
  CHECK(compare(design, laid.seen()).problems.size() == 2);
  CHECK(found(laid.identities()) == "");

  laid.linkAt({"r2-c1", "mlx5_0"}).lower.node = "impostor";
  laid.aliases["impostor"] = "r2-c1";
  CHECK(found(laid.identities()).starts_with("miswired: connect port 1 of leaf-01-02 to port"));
}

TEST_CASE("compare: a MAC names the host of a port that LLDP does not") {
  SmallFabric small({.medium = fabric::Medium::Ethernet});
  small.laid.exchange({"leaf-01-01", "swp1s0"}, {"leaf-01-01", "swp1s1"});
  auto seen = small.laid.seen();
  cabling::Identities known;
  for (auto& link : seen.links) {
    auto& node = seen.nodes.at(static_cast<std::size_t>(link.other.node));
    if (node.adapter.empty()) continue;
    link.other.mac = std::exchange(node.description, {});
    known.byMac[link.other.mac] = {std::exchange(node.name, {}), ""};
    link.other.port = node.adapter = "";
  }
  CHECK(toDo(compare(small.design, seen)) == "");
  CHECK(toDo(compare(small.design, seen, known)) ==
        "swapped: swap the cables in ports swp1s0 and swp1s1 of leaf-01-01: they should lead to "
        "r1-c1 eth_p0_r0 and r1-c2 eth_p0_r0 [r1-c1 r1-c2]");
}

TEST_CASE("compare: unmanaged switches are known by their neighbours, through three tiers") {
  SmallFabric small({.tiers = 3});
  small.unnameAll(true);
  small.laid.aliases["leaf-01-02"] = "typo";
  small.laid.exchange({"leaf-02-01", "1"}, {"leaf-02-01", "2"});
  const auto result = compare(small.design, small.laid.seen());
  CHECK(toDo(result) == kSwapOnLeaf);
  CHECK(result.sound == result.cables - 2);
  REQUIRE(result.remarks.size() == 2);
  CHECK(result.remarks[0].ends_with("is cabled as leaf-01-02, and is taken for it."));
}

TEST_CASE_FIXTURE(SmallFabric, "compare: two switches with one name are told apart") {
  laid.aliases["leaf-01-02"] = "leaf-01-01";
  CHECK(found() == "");
}

TEST_CASE_FIXTURE(SmallFabric, "compare: the planes of one box add up to one cable") {
  auto seen = laid.seen();
  const int count = static_cast<int>(seen.nodes.size());
  for (auto& link : seen.links) link.gbps = 200;
  for (auto node : std::vector(seen.nodes)) {
    node.description += "/U2";
    seen.nodes.push_back(node);
  }
  for (auto link : std::vector(seen.links)) {
    for (auto* end : {&link.one, &link.other}) {
      if (seen.nodeAt(*end).adapter.empty()) end->node += count;
    }
    seen.links.push_back(link);
  }
  CHECK(compare(design, seen).sound == 24);
  CHECK(toDo(compare(design, seen)) == "");
}

TEST_CASE_FIXTURE(SmallFabric, "compare: a strange switch is reported once, and a guest never") {
  laid.switches.insert("lab");
  laid.links.push_back({{"lab", "1"}, {"leaf-01-01", "4"}, 400});
  laid.links.push_back({{"lab", "2"}, {"leaf-01-01", "5"}, 400});
  laid.links.push_back({{"desk", "mlx5_0"}, {"lab", "3"}, 400});
  laid.links.push_back({{"ufm1", "mlx5_0"}, {"leaf-01-02", "5"}, 400});
  CHECK(compare(design, laid.seen()).problems.size() == 2);
  const auto result = compare(design, laid.seen(), {.guests = {"ufm1"}});
  REQUIRE(result.problems.size() == 1);
  CHECK(result.problems[0].detail.ends_with("has 3 links, one to port 4 of leaf-01-01"));
}

TEST_CASE_FIXTURE(SmallFabric, "compare: a plan of one sort of cable is silent about the other") {
  const auto seen = laid.seen();
  for (const bool ofHosts : {true, false}) {
    auto part = design;
    std::erase_if(part.cables, [&](const auto& cable) {
      return part.nodeAt(cable.lower).isSwitch() == ofHosts;
    });
    const auto result = compare(part, seen);
    CHECK(toDo(result) == "");
    REQUIRE(result.remarks.size() == 1);
    CHECK(result.remarks[0].starts_with("Not checked: 12 cables"));
  }
}

TEST_CASE("compare: nothing is said of a planned rack, however it is cabled") {
  SmallFabric small({.plannedRacks = 1});
  CHECK(small.found() == "");
  for (auto& link : small.laid.links) link.gbps = link.gbps == 0 ? 100 : link.gbps;
  small.laid.exchange({"leaf-01-02", "1"}, {"leaf-02-02", "2"});
  small.laid.exchange({"spine-01", "3"}, {"spine-01", "9"});
  CHECK(small.found() == "");
  CHECK(compare(small.design, small.laid.seen()).cables == 12);
}

TEST_CASE("compare: a switch that was not asked is unknown, unless its neighbours miss it") {
  SmallFabric small({.medium = fabric::Medium::Ethernet});
  std::vector<std::string> asked(small.laid.switches.begin(), small.laid.switches.end());
  std::erase(asked, "leaf-01-02");
  small.laid.linkAt({"r2-c1", "eth_p0_r0"}).gbps = 0;
  auto result = compare(small.design, small.laid.seen(asked));
  CHECK(toDo(result) == "");
  CHECK(result.unseen == 3);
  CHECK(result.sound == 21);
  CHECK(joined(result.unseenSwitches, " ") == "leaf-01-02");

  small.laid.powerOff("leaf-01-02");
  result = compare(small.design, small.laid.seen(asked));
  REQUIRE(result.problems.size() == 1);
  CHECK(result.problems[0].kind == cabling::Problem::Kind::AbsentSwitch);
  CHECK(toDo(compare(small.design, small.laid.seen({"leaf-01-01"}))) == "");
}

TEST_CASE_FIXTURE(SmallFabric, "compare: where a plan gives no speed, the usual one is expected") {
  for (auto& cable : design.cables) cable.gbps = 0;
  for (auto& link : laid.links) link.gbps = laid.switches.contains(link.lower.node) ? 400 : 200;
  laid.linkAt({"r2-c2", "mlx5_1"}).gbps = 100;
  CHECK(found().ends_with("it runs at 100 Gb/s, and should at 200 [r2-c2]"));
  CHECK(compare(design, laid.seen()).problems.size() == 1);
}

TEST_CASE_FIXTURE(SmallFabric, "compare: a dump with widths alone shows a narrow link") {
  auto seen = laid.seen();
  for (auto& link : seen.links) {
    link.gbps = 0;
    link.speed = &link == seen.links.data() ? "2x" : "4x";
  }
  const auto result = compare(design, seen);
  REQUIRE(result.problems.size() == 1);
  CHECK(result.problems[0].detail.ends_with("its width is 2x, and that of the others 4x"));
  CHECK(result.unmeasured == 23);
}

TEST_CASE("compare: an InfiniBand plane that a dump does not reach is unknown") {
  SmallFabric small({.planes = 2, .tiers = 3});
  for (const auto& node : small.design.nodes) {
    if (node.isSwitch() && node.plane == 2) small.laid.powerOff(node.name);
  }
  const auto result = compare(small.design, small.laid.seen());
  CHECK(toDo(result) == "");
  CHECK(2 * result.unseen == result.cables);

  small.laid.powerOff("leaf-p1-01-01");
  CHECK(small.found().starts_with("absent-switch: install leaf-p1-01-01"));
}

TEST_CASE("compare: hosts are starved by the share of their leaf's paths that is lost") {
  SmallFabric small({.hosts = 8, .tiers = 3, .radix = 16});
  const auto lose = [&](fabric::Tier tier, int count) {
    const auto& cables = small.design.cables;
    const auto first = std::ranges::find(
        cables, tier, [&](const auto& cable) { return small.design.nodeAt(cable.lower).tier; });
    for (std::size_t at = 0; at < cables.size(); ++at) {
      if (cables[at].lower.node == first->lower.node && count-- > 0) small.laid.links[at].gbps = 0;
    }
    const auto result = compare(small.design, small.laid.seen());
    REQUIRE(!result.problems.empty());
    for (const auto& one : result.problems) {
      CHECK(one.costsOnlyBandwidth == (tier != fabric::Tier::Host));
    }
    return result.starvedHosts.size();
  };
  SUBCASE("above a spine") {
    CHECK(lose(fabric::Tier::Spine, 1) == 0);
  }
  SUBCASE("above a leaf") {
    CHECK(lose(fabric::Tier::Leaf, 1) == 0);
    CHECK(lose(fabric::Tier::Leaf, 2) == 8);
  }
  SUBCASE("every core") {
    for (const auto& node : small.design.nodes) {
      if (node.tier == fabric::Tier::Core) small.laid.powerOff(node.name);
    }
    CHECK(lose(fabric::Tier::Spine, 0) == 16);
  }
  SUBCASE("a host's own cable") {
    CHECK(lose(fabric::Tier::Host, 1) == 0);
  }
}

TEST_CASE_FIXTURE(SmallFabric, "compare: a cable that strays to an excluded host is still missed") {
  laid.exchange({"r1-c1", "mlx5_0"}, {"r2-c1", "mlx5_2"});
  CHECK(found({}, {.excluded = {"r2-c1"}}).starts_with("miswired: move the cable in port mlx5_2"));
}

TEST_CASE_FIXTURE(SmallFabric, "compare: a focus keeps what concerns it") {
  using Nodes = std::set<std::string>;
  laid.exchange({"leaf-02-01", "1"}, {"leaf-02-01", "2"});
  laid.powerOff("leaf-01-02");
  CHECK(found({}, {.selected = Nodes{"r1-c2"}}) == kSwapOnLeaf);
  CHECK(found({}, {.selected = Nodes{"leaf-02-01"}}) == kSwapOnLeaf);
  CHECK(found({}, {.selected = Nodes{"r1-c3"}}) == "");
  CHECK(found({}, {.selected = Nodes{"r2-c3"}}).starts_with("absent-switch"));
  CHECK(found({}, {.excluded = {"leaf-01-02"}}) == kSwapOnLeaf);
  CHECK(found({}, {.excluded = {"r2-c1", "r2-c2", "r2-c3"}}) == kSwapOnLeaf);
}

}  // namespace
}  // namespace rackform::testing
