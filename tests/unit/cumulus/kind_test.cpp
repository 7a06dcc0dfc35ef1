#include <doctest/doctest.h>

#include "engine/contract/node_rails.hpp"
#include "engine/plan/planner.hpp"
#include "tests/unit/cumulus/fixture.hpp"

namespace rackform::testing {
namespace {

std::string mistakesOf(const std::function<Site()>& load) {
  std::string messages;
  try {
    load();
  } catch (const InvalidInput& invalid) {
    for (const auto& one : invalid.diagnostics()) messages += one.message + '\n';
  }
  return messages;
}

Site siteOfFabric(const std::string& spec, const std::string& plan = "") {
  return loadSite(MemoryFiles({{"a.yaml", smallRacks() + document("Fabric", "f", "{" + spec + "}")},
                               {"site.yaml", plainSite()},
                               {"plan.csv", plan}}));
}

TEST_CASE("mistakes in networks are refused, each once") {
  const std::vector<std::array<const char*, 3>> cases{
      {kRailDesign, "vrfs: {mgmt: {vni: 1}}", "keeps the name 'mgmt'"},
      {kRailDesign, "vrfs: {Default: {vni: 1}}", "keeps the name 'Default'"},
      {kRailDesign, "vrfs: {swp1: {vni: 1}}", "keeps the name 'swp1'"},
      {kRailDesign, "vrfs: {'a b': {vni: 1}}", "a VRF's name"},
      {kRailDesign, "vrfs: {a: {vni: 7}, b: {vni: 7}}", "the VNI 7 is used twice"},
      {kRailDesign, "vrfs: {a: {vni: 1, members: r1}, b: {vni: 2, members: [r1-c02, r2]}}",
       "r1-c02 is in two VRFs, 'a' and 'b'"},
      {kRailDesign, "vrfs: {a: {vni: 1, members: r9}}", "matches no device"},
      {kRailDesign, "vlans: {a: {id: 10}}", "are routed"},
      {kRailDesign, "rollout: {rollback: 10s}", "from 2m to 1h"},
      {"type: spectrum-x, switch: sn5600, capacity: 2, rails: 2, portGbps: 800",
       "adaptiveRouting: true", "only at 200 and 400"},
      {kFrontDesign, "configure: [hosts]", "only spectrum-x"},
      {kFrontDesign, "vlans: {a: {id: 1}}", "keeps the VLANs"},
      {kFrontDesign, "vlans: {a: {id: 3800}}", "keeps the VLANs"},
      {kFrontDesign, "vlans: {a: {id: 10}, b: {id: 10, vni: 5}}", "VLAN ID 10 is used twice"},
      {kFrontDesign, "vrfs: {v: {vni: 10}}, vlans: {a: {id: 10}}", "VNI 10 is used twice"},
      {kFrontDesign, "vlans: {a: {id: 10, members: r1}, b: {id: 11, members: r1}}", "two untagged"},
      {kFrontDesign, "vlans: {a: {id: 10, members: r1, ports: [ens3]}}", "has no port 'ens3'"},
      {kFrontDesign, "vlans: {a: {id: 10, vrf: v, gateway: 10.5.0.1/24}}", "none named 'v'"},
      {kFrontDesign, "vrfs: {v: {vni: 1}}, vlans: {a: {id: 10, vrf: v}}", "through its 'gateway'"},
      {kFrontDesign, "vrfs: {v: {vni: 1, members: r1}}, vlans: {a: {id: 10, members: r1}}",
       "routed in the VRF"},
      {kFrontDesign, "vlans: {a: {id: 10, gateway: 10.5.0.254/24}}", "from 10.5.0.1 to 10.5.0.254"},
      {kFrontDesign, "vlans: {a: {id: 10, gateway: 100.126.0.1/24}}", "overlap the switches'"},
      {kFrontDesign, "vlans: {a: {id: 10, gateway: 10.1.1.1/24}}", "an address of r1-c01"},
      {kFrontDesign, "vlans: {a: {id: 10, gateway: 10.2.1.9/24}}", "spine-01 is managed at"},
      {kFrontDesign,
       "vlans: {a: {id: 10, gateway: 10.5.0.1/16}, b: {id: 11, gateway: 10.5.9.1/24}}",
       "overlap the addresses of the VLAN 'a'"}};
  for (const auto& one : cases) {
    const std::string messages = mistakesOf([&] { return ethernetSite(one[0], one[1]); });
    INFO(std::string(one[1]), ": ", messages);
    CHECK(messages.find(one[2]) != std::string::npos);
    CHECK(std::ranges::count(messages, '\n') == 1);
  }
}

TEST_CASE("mistakes in the switches' addresses are refused") {
  const std::vector<std::array<const char*, 2>> cases{
      {"{leaf-09-01: 10.2.0.1}", "has no switch 'leaf-09-01'; it has leaf-[01-02]-01, spine-"},
      {"{'spine-[01-02]': 10.2.0.1}", "1 address for 2 names"},
      {"{'spine-[01-02]': '10.2.0.[1-2]', spine-01: 10.2.0.3}", "an address twice"},
      {"{spine-01: 10.2.0.1, spine-02: '10.2.0.1:8765'}", "is used twice"},
      {"{spine-01: 'me:secret@10.2.0.1'}", "must not hold a user name"},
      {"{spine-01: 172.16.0.1}", "among the rail addresses"}};
  for (const auto& one : cases) {
    const std::string messages = mistakesOf([&] {
      return siteOfFabric(kRailDesign + (", ethernet: {access: {password: {env: P}}, switches: " +
                                         std::string(one[0]) + "}"));
    });
    INFO(std::string(one[0]), ": ", messages);
    CHECK(messages.find(one[1]) != std::string::npos);
  }
}

TEST_CASE("switches with an address are devices, active once a rack needs them") {
  const Site site = siteOfFabric(
      "type: spectrum-x, switch: sn5600, capacity: 64, rails: 1, ethernet: {access: {password: "
      "{env: P}}, switches: {'leaf-01-[01-02]': ['[fd00::1]', 'sw2:443']}}");
  CHECK(site.inventory.at("leaf-01-01").lifecycle == Lifecycle::Active);
  CHECK(site.inventory.at("leaf-01-02").lifecycle == Lifecycle::Planned);
  CHECK(site.inventory.select({"tier=leaf"}, {}).size() == 2);
  CHECK(site.machines.at("leaf-01-01").api->endpoint.origin() == "https://[fd00::1]:8765");
  CHECK(site.machines.at("leaf-01-02").api->endpoint.origin() == "https://sw2:443");
  REQUIRE(site.warnings.size() == 1);
  CHECK(site.warnings[0].message.find("neither read nor configured: spine-") != std::string::npos);
}

TEST_CASE("a rollout never takes all the spines") {
  const Site site = ethernetSite(kRailDesign, "rollout: {spines: 5, leaves: 7}");
  const auto atOnce = [&](const char* name) {
    const auto managed = switchIn(site, name);
    return managed.fabric.teams.at(managed.own.team).atOnce;
  };
  CHECK(atOnce("spine-01") == 1);
  CHECK(atOnce("leaf-01-01") == 7);
}

TEST_CASE("a host's network is its partition, and is among the settings of its leaves") {
  const Site before = ethernetSite(kRailDesign, "vrfs: {blue: {vni: 1, members: r1}}");
  const Site after = ethernetSite(kRailDesign, "vrfs: {blue: {vni: 1, members: r2-c01}}");
  CHECK(after.fabrics.at("f")->partitionOf == Values{{"r2-c01", "blue"}});
  CHECK(declarationDigest(before, "leaf-01-01") != declarationDigest(after, "leaf-01-01"));
  CHECK(declarationDigest(before, "spine-01") == declarationDigest(after, "spine-01"));
}

TEST_CASE("a host has the other end of its leaf's link, also when it keeps nothing") {
  const Site site = ethernetSite(kRailDesign);
  const Device& host = site.inventory.at("r2-c01");
  const json::value config = json::parse(on_host::railsOf(site, host)->config);
  CHECK(config.at("ports").at(1) == json::parse(R"({
    "interface": "eth_p0_r1", "address": "172.18.0.6/31", "gateway": "172.18.0.7", "routes": [
      {"to": "172.18.0.0/15", "metric": 102}, {"to": "172.16.0.0/12", "metric": 102}]})"));
  CHECK(cumulus::wantedConfig(switchIn(site, "leaf-02-01"), cumulus::Dialect::From515)
            .contains("interface swp2s1 ipv4 address 172.18.0.7/31"));

  const BootSettings boot = bootSettingsOf(site, host);
  CHECK(boot.files.size() == 3);
  CHECK(boot.commands.back().back() == on_host::kRailsUnit);
  const Site without = ethernetSite(kRailDesign, "configure: [switches]");
  CHECK_FALSE(on_host::railsOf(without, without.inventory.at("r2-c01")));
}

TEST_CASE("a site's own plan can be a front-end network, and its rails can only be read") {
  const auto load = [](const std::string& type, const std::string& more, const std::string& port) {
    return siteOfFabric("type: " + type +
                            ", cabling: [plan.csv], ethernet: {access: {password: {env: P}}, "
                            "switches: {leaf-01-01: 10.2.0.1}, " +
                            more + "}",
                        "From Device,From Port,To Device,To Port\nr1-c01,ens1,leaf-01-01,swp1s0\n"
                        "r1-c02,ens1,leaf-01-01," +
                            port + "\nleaf-01-01,swp9,spine-01,swp1\n");
  };
  const Site site = load("ethernet", "", "swp2s2");
  CHECK(switchIn(site).own.breakouts == std::map<int, int>{{1, 4}, {2, 4}, {9, 1}});
  CHECK(mistakesOf([&] { return load("ethernet", "", "eth0"); }).find("not a front port") !=
        std::string::npos);
  CHECK(mistakesOf([&] { return load("spectrum-x", "", "swp2"); }).find("configure: []") !=
        std::string::npos);
  CHECK(load("spectrum-x", "configure: []", "swp2").fabrics.at("f")->devices.size() == 1);
}

}  // namespace
}  // namespace rackform::testing
