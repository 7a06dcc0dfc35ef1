// Against the tables of NVIDIA's DGX SuperPOD reference architectures, and its address layout.

#include <doctest/doctest.h>

#include <algorithm>
#include <array>

#include "engine/base/error.hpp"
#include "tests/unit/fabric_design/requests.hpp"

namespace rackform::testing {
namespace {

using fabric::Demand;
using fabric::Presence;
using fabric::Tier;

std::string switchCounts(const Demand& demand) {
  const auto design = fullDesign(demand);
  const auto count = [&](Tier tier) {
    return std::to_string(design.count(tier, Presence::Planned));
  };
  return count(Tier::Leaf) + "/" + count(Tier::Spine) + "/" + count(Tier::Core);
}

Demand nvl72(const fabric::SwitchModel& model, int racks) {
  return {.model = model, .racks = racks, .hostsPerRack = 18, .rails = 4};
}

/// Eight-GPU nodes, whose scalable unit stands for a rack.
Demand hgx(const fabric::SwitchModel& model, int nodes, int gpus, int planes = 1) {
  return {.model = model,
          .racks = gpus / 8 / nodes,
          .hostsPerRack = nodes,
          .rails = 8,
          .planes = planes};
}

TEST_CASE("GB200 on NDR has the published switch counts") {
  CHECK(switchCounts(nvl72(kQm9700, 8)) == "32/9/0");
  CHECK(switchCounts(nvl72(kQm9700, 16)) == "64/48/18");
  CHECK(switchCounts(nvl72(kQm9700, 32)) == "128/96/36");
  CHECK(switchCounts(nvl72(kQm9700, 64)) == "256/192/72");
  CHECK(switchCounts(nvl72(kQm9700, 128)) == "512/384/144");
}

TEST_CASE("B200 on NDR has the published switch counts") {
  CHECK(switchCounts(hgx(kQm9700, 32, 2048)) == "64/32/0");
  CHECK(switchCounts(hgx(kQm9700, 32, 4096)) == "128/128/64");
  CHECK(switchCounts(hgx(kQm9700, 32, 8192)) == "256/256/128");
  CHECK(switchCounts(hgx(kQm9700, 32, 16384)) == "512/512/256");
}

TEST_CASE("B300 on Spectrum-X and on XDR has the published switch counts") {
  CHECK(switchCounts(hgx(kSn5600, 64, 512, 2)) == "16/8/0");
  CHECK(switchCounts(hgx(kSn5600, 64, 2048, 2)) == "64/32/0");
  CHECK(switchCounts(hgx(kSn5600, 64, 8192, 2)) == "256/128/0");
  CHECK(switchCounts(hgx(kQ3400, 72, 576)) == "8/4/0");
  CHECK(switchCounts(hgx(kQ3400, 72, 2304)) == "32/18/0");
  CHECK(switchCounts(hgx(kQ3400, 72, 4608)) == "64/36/0");
  CHECK(switchCounts(hgx(kQ3400, 72, 10368)) == "144/72/0");
}

TEST_CASE("a part-filled pod gets all its leaves, and the empty ones are not missed") {
  const auto design = fullDesign(nvl72(kQm9700, 114));
  CHECK(design.count(Tier::Leaf, Presence::Planned) == 480);
  CHECK(design.count(Tier::Leaf, Presence::Expected) == 456);
}

TEST_CASE("a design that cannot be built says by how many ports") {
  auto demand = nvl72(kSn5600, 96);
  CHECK(fullDesign(demand).tiers == 2);
  demand.racks = 114;
  CHECK(fullDesign(demand).tiers == 3);
  demand.tiers = 2;
  CHECK_THROWS_WITH_AS(fullDesign(demand),
                       "two tiers are 24 ports short on each spine: 114 racks need 152 leaves in a "
                       "plane, and a spine has 128 ports; two tiers hold 96 racks",
                       Error);
  demand.oversubscription = 1.5;
  CHECK(fullDesign(demand).tiers == 2);
  CHECK_THROWS_WITH_AS(fullDesign(nvl72(kQm9700, 513)),
                       doctest::Contains("three tiers are 4 ports short on each core"), Error);
  CHECK_THROWS_WITH_AS(fullDesign(hgx(kQm9700, 36, 288)),
                       doctest::Contains("each leaf is 8 ports short"), Error);
}

TEST_CASE("no switch gets a reserved AS number") {
  auto request = requestFor(nvl72(kSn5600, 6));
  request.routing->firstAsn = 65526;
  CHECK(fabric::generate(request).nodes.back().asn == 65534);
  ++request.routing->firstAsn;
  CHECK_THROWS_WITH_AS(fabric::generate(request), doctest::Contains("the reserved 65535"), Error);
}

TEST_CASE("host addresses follow the Spectrum-X layouts") {
  // The last port of the second host of the tenth leaf group, which has racks 28 to 30.
  const auto addressIn = [](int tiers, int planes) {
    auto demand = nvl72(kSn5600, 30);
    demand.tiers = tiers;
    demand.planes = planes;
    const auto design = fullDesign(demand);
    const auto cable = std::ranges::find_if(design.cables, [&](const fabric::Cable& one) {
      return design.nodeAt(one.lower).name == "r28-c2" && one.rail == 4 && one.plane == planes;
    });
    return ipv4Text(cable->hostAddress) + " /" + std::to_string(design.railPrefixLength) + " /" +
           std::to_string(design.planePrefixLength);
  };
  CHECK(addressIn(2, 1) == "172.22.9.2 /15 /12");
  CHECK(addressIn(2, 2) == "172.20.201.2 /18 /14");
  CHECK(addressIn(3, 1) == "10.97.1.2 /11 /8");
  CHECK(addressIn(3, 2) == "10.88.65.2 /13 /10");
}

}  // namespace
}  // namespace rackform::testing
