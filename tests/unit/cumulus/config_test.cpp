#include <doctest/doctest.h>
#include <fmt/format.h>

#include <random>

#include "providers/clients/nvue_revisions.hpp"
#include "providers/cumulus/access_guard.hpp"
#include "providers/cumulus/switch_state.hpp"
#include "providers/sim/cumulus/nvue_tree.hpp"
#include "tests/unit/cumulus/fixture.hpp"

namespace rackform::cumulus {
namespace {

using namespace testing;
constexpr Dialect kNew = Dialect::From515;
constexpr Dialect kOld = Dialect::UpTo514;

Tree factoryWith(Tree more, Dialect dialect = kNew) {
  more.merge(treeFrom(json::value(sim::factoryConfig(dialect == kOld))));
  return more;
}

Tree configured(const Site& site) {
  return factoryWith(wantedConfig(switchIn(site), kNew));
}

void checkHolds(const Tree& tree, const Tree& leaves) {
  for (const auto& leaf : leaves) {
    INFO(leaf.first);
    CHECK((tree.contains(leaf.first) && tree.at(leaf.first) == leaf.second));
  }
}

TEST_CASE("the release chooses the dialect") {
  CHECK(dialectOf("5.9.2") == kOld);
  CHECK(dialectOf("5.14.0") == kOld);
  CHECK(dialectOf("5.15") == kNew);
  for (const char* other : {"", "4.4.1", "25.02.2141", "5.", "6.0.0"})
    CHECK_FALSE(dialectOf(other));
}

TEST_CASE("a rail's leaf, in both dialects") {
  const Site site = ethernetSite(kRailDesign, "vrfs: {blue: {vni: 10001, members: r1}}");
  checkHolds(wantedConfig(switchIn(site), kNew),
             {{"interface swp1 link breakout 2x", ""},
              {"interface swp1s0 ipv4 address 172.16.0.1/31", ""},
              {"interface swp1s0 vrf", "blue"},
              {"interface swp33s0 router adaptive-routing state", "enabled"},
              {"qos roce mode", "lossless"},
              {"router bgp autonomous-system", "4200000000"},
              {"vrf blue evpn vni 10001", ""},
              {"vrf default router bgp neighbor swp33s0 type", "unnumbered"}});
  const Tree old = wantedConfig(switchIn(site), kOld);
  checkHolds(old, {{"interface swp1s0 ip address 172.16.0.1/31", ""},
                   {"interface swp1s0 ip vrf", "blue"},
                   {"interface swp33s0 router adaptive-routing enable", "on"},
                   {"vrf default router bgp path-selection multipath aspath-ignore", "on"}});
  CHECK_FALSE(has(old, "interface swp1s0 router"));
  CHECK_FALSE(has(old, "interface swp2s1 ip vrf"));
  CHECK_FALSE(has(wantedConfig(switchIn(site, "spine-01"), kOld), "vrf blue"));
  const std::string yaml = startupYaml(old);
  CHECK(yaml.find("enable: \"on\"\n") != std::string::npos);
  CHECK(yaml.find("\"10001\": {}\n") != std::string::npos);
}

TEST_CASE("adaptive routing is left out at 800G, with a warning") {
  const Site site = ethernetSite(std::string(kRailDesign) + ", portGbps: 800");
  const Tree tree = wantedConfig(switchIn(site), kNew);
  CHECK_FALSE(has(tree, "router adaptive-routing"));
  CHECK_FALSE(has(tree, "interface swp1 link breakout"));
  CHECK(site.warnings.size() == 1);
}

TEST_CASE("over 128 peers need the newer release") {
  const Site site =
      ethernetSite("type: spectrum-x, switch: sn5600, capacity: 42, rails: 2, portGbps: 200");
  EthernetIntent::Switch spine = switchIn(site, "spine-01").own;
  spine.ports.resize(129, spine.ports.front());
  const ManagedSwitch managed{"spine-01", *site.fabrics.at("f")->ethernet, spine};
  CHECK(limitPassed(managed, kNew).empty());
  CHECK(limitPassed(managed, kOld) == "it has 129 BGP peers, and over 128 need Cumulus Linux 5.15");
}

TEST_CASE("a front-end port is an access port, a trunk, or routed in a VRF") {
  const Site site = ethernetSite(
      kFrontDesign,
      "vrfs: {a: {vni: 1}, b: {vni: 2, members: r2}}, vlans: {web: {id: 10, members: r1, gateway: "
      "10.5.0.1/24, vrf: a}, disk: {id: 20, members: r1-c02, tagged: true, ports: [ens1]}}");
  const Tree tree = wantedConfig(switchIn(site), kNew);
  checkHolds(tree, {{"interface swp1s0 bridge domain br_default access", "10"},
                    {"interface swp1s1 bridge domain br_default untagged", "10"},
                    {"interface swp1s1 bridge domain br_default vlan 20", ""},
                    {"bridge domain br_default vlan 20 vni 20", ""},
                    {"interface vlan10 ipv4 vrr address 10.5.0.1/24", ""},
                    {"interface vlan10 vrf", "a"},
                    {"vrf b router bgp neighbor swp2s1 remote-as", "external"}});
  CHECK_FALSE(has(tree, "qos"));
  CHECK_FALSE(
      has(wantedConfig(switchIn(site, "leaf-02-01"), kNew), "bridge domain br_default vlan 20"));
}

TEST_CASE("what the switch adds or spells otherwise is no difference") {
  const Site site = ethernetSite(kRailDesign);
  json::value shown = jsonOf(wantedConfig(switchIn(site), kOld));
  shown.at_pointer("/evpn/enable") = true;
  shown.at_pointer("/interface/swp1s0/link/mtu") = "9216";
  shown.at_pointer("/interface/swp1/link/breakout/2x") = json::parse(R"({"lanes-per-port": 4})");
  shown.as_object()["header"] = json::parse(R"({"model": "SN5600"})");
  CHECK(compare(switchIn(site), kOld, treeFrom(shown)).edit.empty());
}

TEST_CASE("a host leaves a declared VRF, and stays in one that is deleted") {
  const Tree applied = configured(ethernetSite(kRailDesign, "vrfs: {a: {vni: 1, members: r1}}"));
  const Site fewer = ethernetSite(kRailDesign, "vrfs: {a: {vni: 1, members: 'r1-c0[2-3]'}}");
  Edit edit;
  const auto fields = stateFrom(switchIn(fewer), kNew, applied, {}, edit).fields;
  REQUIRE(fields.size() == 1);
  CHECK(fields[0].field + " " + *fields[0].from + " " + fields[0].to ==
        "interface.swp1s0.vrf a unset");

  const Site deleted = ethernetSite(kRailDesign);
  const auto notices = stateFrom(switchIn(deleted), kNew, applied, {}, edit).notices;
  CHECK(edit.empty());
  REQUIRE(notices.size() == 1);
  CHECK(notices[0].ends_with("stay in the VRF a, which the site does not declare"));
}

TEST_CASE("a deleted VLAN stays on a port that has another") {
  const std::string web = "web: {id: 10, members: r1}";
  const std::string disk = "disk: {id: 20, members: r1, tagged: true}";
  const Tree applied = configured(ethernetSite(kFrontDesign, "vlans: {" + web + ", " + disk + "}"));
  for (const std::string& left : {web, disk}) {
    const Site site = ethernetSite(kFrontDesign, "vlans: {" + left + "}");
    const Comparison found = compare(switchIn(site), kNew, applied);
    CHECK(found.edit.empty());
    CHECK(found.leftIn.contains(left == web ? "the VLAN 20" : "the VLAN 10"));
  }
}

TEST_CASE("a switch that has another's name is not written to") {
  const Site site = ethernetSite(kRailDesign);
  Edit edit;
  CHECK(stateFrom(switchIn(site, "spine-01"), kNew, configured(site), {}, edit)
            .obstacle.find("calls itself leaf-01-01") != std::string::npos);
}

TEST_CASE("no edit may touch the management access") {
  for (const char* path : {"interface eth0 link mtu", "vrf mgmt router static", "acl a rule 1",
                           "system aaa user cumulus", "system api port", "system ssh-server state",
                           "interface swp1 acl a", "interface", "vrf", "system", "service ntp"}) {
    INFO(std::string(path));
    CHECK_FALSE(threatToAccess({.unset = {path}}, factoryWith({}), kNew, {}).empty());
    CHECK_FALSE(threatToAccess({.set = {{path, "x"}}}, factoryWith({}), kNew, {}).empty());
  }
}

TEST_CASE("nor the front port that rackform came in by") {
  const Site site = ethernetSite(kRailDesign);
  const auto obstacle = [&](Tree more, Dialect dialect = kNew) {
    Edit edit;
    return stateFrom(switchIn(site), dialect, factoryWith(std::move(more), dialect), {"10.2.0.1"},
                     edit)
        .obstacle;
  };
  CHECK(obstacle({}).empty());
  CHECK(obstacle({{"interface swp60 ipv4 address 10.2.0.1/24", ""}}).empty());
  CHECK(obstacle({{"interface lo ipv4 address 10.2.0.1/32", ""}}).empty());
  CHECK(obstacle({{"interface swp1 ipv4 address 10.2.0.11/24", ""}}).empty());

  CHECK(obstacle({{"interface swp1 ipv4 address 10.2.0.1/24", ""}})
            .starts_with("it is managed through swp1,"));
  CHECK(obstacle({{"interface swp1 ip address 10.2.0.1/24", ""}}, kOld)
            .starts_with("it is managed through swp1,"));
  CHECK(
      obstacle({{"interface swp33s0 vrf", "mgmt"}}).starts_with("it is managed through swp33s0,"));
  CHECK(obstacle(
            {{"interface lo ipv4 address 10.2.0.1/32", ""}, {"router bgp router-id", "10.2.0.1"}})
            .starts_with("it is managed through lo,"));
  CHECK(obstacle({{"interface vlan9 ipv4 address 10.2.0.1/24", ""},
                  {"interface bond1 bridge domain br_default access", "9"},
                  {"interface bond1 bond member swp2", ""}})
            .starts_with("it is managed through vlan9,"));
}

std::string someFrontEnd(std::mt19937& random) {
  std::map<std::string, std::string> members;
  for (const char* host : {"r1-c01", "r1-c02", "r1-c03", "r2-c01"}) {
    const std::vector<std::vector<std::string>> choices{{},    {"a"}, {"b"},      {"u"},
                                                        {"v"}, {"t"}, {"u", "t"}, {"v", "t"}};
    for (const auto& network : choices[random() % choices.size()])
      members[network] += std::string(host) + ",";
  }
  return fmt::format(
      "mtu: {}, vrfs: {{a: {{vni: {}, members: [{}]}}, b: {{vni: 3, members: [{}]}}}}, vlans: {{"
      "u: {{id: 10, members: [{}], gateway: 10.5.{}.1/24{}}}, v: {{id: 11, members: [{}]}}, "
      "t: {{id: 12, vni: {}, tagged: true, members: [{}]}}}}",
      9000 + random() % 2, 1 + random() % 2, members["a"], members["b"], members["u"], random() % 2,
      random() % 2 == 0 ? "" : ", vrf: a", members["v"], 20 + random() % 2, members["t"]);
}

TEST_CASE("from any declaration to any other, one revision leaves the ports as a fresh switch's") {
  std::mt19937 random(5);  // NOLINT(*-msc*)
  const Tree foreign{{"service ntp mgmt server a", ""},
                     {"interface swp60 description", "border"},
                     {"vrf other evpn vni 99", ""}};
  for (const Dialect dialect : {kOld, kNew}) {
    const bool old = dialect == kOld;
    json::object config = jsonOf(factoryWith(foreign, dialect));
    const json::value management = sim::managementOf(json::value(config));
    for (int round = 0; round < 20; ++round) {
      const std::string networks = someFrontEnd(random);
      INFO(networks);
      const auto speed = round % 7 == 6 ? ", portGbps: 200" : "";
      const Site site = ethernetSite(kFrontDesign + std::string(speed), networks);
      const Tree before = treeFrom(json::value(config));
      const Edit edit = compare(switchIn(site), dialect, before).edit;
      CHECK(threatToAccess(edit, before, dialect, {"10.2.0.1"}).empty());
      for (const json::object& patch : {nullsAt(edit.unset), jsonOf(edit.set)}) {
        CHECK(sim::schemaObjection(patch, old) == "");
        sim::mergePatch(config, patch);
      }
      const json::value whole = config;
      const Tree after = treeFrom(whole);
      CHECK(sim::consistencyObjection(whole, old) == "");
      CHECK(compare(switchIn(site), dialect, after).edit.empty());
      CHECK(sim::managementOf(whole) == management);
      checkHolds(after, foreign);
      const json::value fresh = jsonOf(wantedConfig(switchIn(site), dialect));
      for (const auto& port : switchIn(site).own.ports)
        CHECK(whole.at("interface").at(port.name) == fresh.at("interface").at(port.name));
    }
  }
}

TEST_CASE("a revision's state is read in both of its shapes") {
  using enum nvue::Revision::Phase;
  const auto read = [](const char* text) { return nvue::revisionFrom("7", json::parse(text)); };
  CHECK(read(R"({"7": {"state": "confirm"}})").phase == Unconfirmed);
  CHECK(read(R"({"state": "applied_and_saved"})").phase == Applied);
  CHECK(read(R"({"state": "ignore_fail"})").phase == Applying);
  CHECK(read(R"({"state": "confirm_fail"})").rolledBack());
  const auto refused =
      read(R"({"state": "invalid", "transition": {"issue": {"0": {"message": "no"}}}})");
  CHECK((refused.phase == Failed && !refused.rolledBack() && refused.words == "no"));
}

}  // namespace
}  // namespace rackform::cumulus
