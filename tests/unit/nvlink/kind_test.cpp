#include <doctest/doctest.h>

#include "engine/base/error.hpp"
#include "engine/contract/fabric_nvlink.hpp"
#include "engine/contract/node_settings_host.hpp"
#include "providers/nvos/render_cluster.hpp"
#include "tests/unit/kinds/memory_site.hpp"

using namespace rackform;

namespace {

constexpr const char* kTraysWithHosts = "host: '10.2.{rack}.[1-18]', settings: imex";
constexpr const char* kSwitchesWithHosts =
    "host: '10.4.{rack}.[1-9]', hostAccess: {password: {env: NVOS}}";

Site siteWith(const std::string& nvlink, const std::string& trays = kTraysWithHosts,
              const std::string& switches = kSwitchesWithHosts) {
  using testing::document;
  return testing::loadBesideSite(
      document("NodeSettings", "imex", "{imexPeers: rack}") +
      document("Rack", "r[1-2]",
               "{model: gb300-nvl72, compute: {bmc: '10.1.{rack}.[1-18]', " + trays +
                   "}, switches: {bmc: '10.3.{rack}.[1-9]', " + switches + "}}") +
      document("Fabric", "links", "{type: nvlink, nvlink: {" + nvlink + "}}"));
}

template <typename... Texts>
std::string mistakesIn(const Texts&... texts) {
  std::string messages;
  try {
    siteWith(texts...);
  } catch (const InvalidInput& invalid) {
    for (const auto& [at, message] : invalid.diagnostics()) messages += message;
  }
  return messages;
}

}  // namespace

TEST_CASE("each rack has one leader, and its model's topology unless the site gives one") {
  const Site site = siteWith("leaders: r2-s04");
  CHECK(nvlinkDomainOf(site, "r1")->leader == "r1-s01");
  CHECK(nvlinkDomainOf(site, "r2")->leader == "r2-s04");
  CHECK(nvlinkDomainOf(site, "r2")->topology == "gb300_nvl72r1_c2g4_topology");
  CHECK(nvos::renderCluster(site, site.inventory.at("r2-s01")).empty());
  CHECK(nvos::renderCluster(siteWith("topology: own"), site.inventory.at("r1-s01"))
            .at(1)
            .content.ends_with("\nMNNVL_TOPOLOGY=own\n"));
}

TEST_CASE("IMEX's peers are the trays of one partition in one rack") {
  const Site site = siteWith("partitions: {a: {members: ['r*-c0[1-2]']}}");
  const auto peersOf = [&](const char* tray) {
    return on_host::filesOf(site, site.inventory.at(tray)).back().content;
  };
  CHECK(peersOf("r2-c02") == "10.2.2.1\n10.2.2.2\n");
  CHECK(peersOf("r2-c18").starts_with("10.2.2.3\n10.2.2.4\n"));
}

TEST_CASE("what no controller could do is refused, once") {
  CHECK(mistakesIn("partitions: {a: {members: r1}, b: {members: 'r1-c0[3-4]'}}") ==
        "r1-c03 is also in the partition 'a', and a GPU has only one");
  CHECK(mistakesIn("partitions: {unassigned: {members: r1}}") ==
        "'unassigned' is reserved for the trays that no partition names");
  CHECK(mistakesIn("partitions: {a: {members: r1, id: 32766}}") ==
        "32766 is reserved for the default partition");
  CHECK(mistakesIn("partitions: {a: {members: r1, multicastLimit: 18}}") ==
        "'multicastLimit' must be a multiple of 4");
  CHECK(mistakesIn("partitions: {a: {members: r1-c01, id: 4}, b: {members: r1-c02, id: 4}}") ==
        "the partition 'a' has this ID too, and both are in r1");
  CHECK(mistakesIn("partitions: {a: {members: r1, id: 4}, b: {members: r2, id: 4}}") == "");
  CHECK(mistakesIn("partitions: {a: {members: r1, multicastLimit: 1024}}") == "");
  CHECK(mistakesIn("partitions: {a: {members: 'r*-c01', multicastLimit: 1024}}")
            .starts_with("the partitions of r1 need 1080 multicast groups"));
  CHECK(mistakesIn("partitions: {a: {members: r1-s01}}") ==
        "'r1-s01' matches no host on this fabric");
  CHECK(mistakesIn("leaders: [r1-s02, r1-s03]") ==
        "a rack has one leader, and r1 would have r1-s02 and r1-s03");
  CHECK(mistakesIn("partitions: {a: {members: r1}}", "power: On") ==
        "r1-c01 has no 'host', and only its host can say which GPUs it has");
  CHECK(
      mistakesIn("", "power: On", "power: On")
          .starts_with("NVLink is managed through NVOS, so the switch trays of r1 need a 'host'"));
}
