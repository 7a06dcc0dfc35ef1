#include <doctest/doctest.h>
#include <fmt/format.h>

#include <random>
#include <set>

#include "engine/base/error.hpp"
#include "providers/sim/description.hpp"
#include "tests/unit/plant/yard.hpp"

namespace rackform::sim {
namespace {

/// The cables that are not as designed.
Words spoiltCables(const Description& site) {
  Words spoilt;
  for (const Wiring& wiring : layCables(site)) {
    for (std::size_t at = 0; at < wiring.cables().size(); ++at) {
      const auto& [lower, upper, gbps] = wiring.cables()[at];
      const CableDescription& meant = wiring.design().cables[at];
      if (lower.port == meant.lowerPort && upper.port == meant.upperPort && gbps == meant.gbps)
        continue;
      spoilt.push_back(
          fmt::format("{}/{} {}/{} {}", lower.node, lower.port, upper.node, upper.port, gbps));
    }
  }
  return spoilt;
}

Words spoiltBy(std::vector<Fault> faults) {
  return spoiltCables(smallSite(std::move(faults)));
}

TEST_CASE(
    "a link's fault strikes the named port, a host's first cable or a switch's first uplink") {
  CHECK(spoiltBy({}).empty());
  CHECK(spoiltBy({{"slow-link", "b2/mlx5_4"}}) == Words{"b2/mlx5_4 leaf-2-b/2 200"});
  CHECK(spoiltBy({{"dead-link", "b2"}}) == Words{"b2/mlx5_0 leaf-1-b/2 0"});
  CHECK(spoiltBy({{"dead-link", "leaf-1-b"}}) == Words{"leaf-1-b/3 spine-1/5 0"});
  CHECK(spoiltBy({{"dead-link", "leaf-1-b/2"}}) == Words{"b2/mlx5_0 leaf-1-b/2 0"});
  CHECK(spoiltBy({{"slow-link", "spine-2"}}) == Words{"leaf-1-a/5 spine-2/1 200"});
  CHECK(spoiltBy({{"dead-link", "a1"}, {"slow-link", "a1"}}) == Words{"a1/mlx5_0 leaf-1-a/1 0"});
}

TEST_CASE("a swap crosses two rails, two trays or two spines") {
  const Words rails{"a1/mlx5_4 leaf-1-a/1 400", "a1/mlx5_0 leaf-2-a/1 400"};
  CHECK(spoiltBy({{"swapped-cable", "a1"}}) == rails);
  CHECK(spoiltBy({{"swapped-cable", "a1/mlx5_4"}}) == rails);
  CHECK(spoiltBy({{"swapped-cable", "a1"}, {"swapped-cable", "a1"}}) == rails);
  CHECK(spoiltBy({{"swapped-cable", "leaf-2-c/1"}}) ==
        Words{"c1/mlx5_4 leaf-2-c/2 400", "c2/mlx5_4 leaf-2-c/1 400"});
  CHECK(spoiltBy({{"swapped-cable", "leaf-1-a"}}) ==
        Words{"leaf-1-a/5 spine-1/1 400", "leaf-1-a/3 spine-2/1 400"});
  CHECK(spoiltBy({{"slow-link", "a1"}, {"swapped-cable", "a1"}}) ==
        Words{rails.front(), "a1/mlx5_0 leaf-2-a/1 200"});
}

TEST_CASE("a host on two fabrics is struck on the scale-out one, unless the port is the other's") {
  const auto struck = [](const Fault& fault) {
    Description site = smallSite({fault});
    site.fabrics.insert(site.fabrics.begin(), {.name = "front",
                                               .ethernet = true,
                                               .switches = {{"front-1", true}},
                                               .cables = {{"a1", "eth0", "front-1", "swp1", 200},
                                                          {"a2", "eth0", "front-1", "swp2", 200}}});
    return spoiltCables(site);
  };
  CHECK(struck({"dead-link", "a1"}) == Words{"a1/mlx5_0 leaf-1-a/1 0"});
  CHECK(struck({"dead-link", "a1/eth0"}) == Words{"a1/eth0 front-1/swp1 0"});
  CHECK(struck({"swapped-cable", "a1/eth0"}) ==
        Words{"a1/eth0 front-1/swp2 200", "a2/eth0 front-1/swp1 200"});
}

TEST_CASE("a fault that cannot be there is refused with the reason") {
  const auto refused = [](const Fault& fault, const char* message) {
    CHECK_THROWS_WITH_AS(checkDescription(smallSite({fault})), message, Error);
  };
  refused({"dead-link", "d1"}, "fault dead-link: 'd1' has no cable in any Fabric");
  refused({"slow-link", "a1/mlx5_1"},
          "fault slow-link: a1 has no cable in a port 'mlx5_1'; it has them in mlx5_[0,4]");
  refused({"slow-link", "a1/"}, "fault slow-link: a port's name must follow the '/'");
  refused({"dead-leaf", "spine-1"}, "fault dead-leaf: spine-1 is not a leaf");
  refused({"dead-leaf", "leaf-1-a/1"},
          "fault dead-leaf: it strikes the whole of leaf-1-a, so leave out the port");
  refused({"old-cumulus", "a1"}, "fault old-cumulus: a1 has no Cumulus Linux for it");
  CHECK(canShow({"ufm", Hardware::Ufm}, "pkeys-wont-stick"));
  CHECK(canShow({"opensm", Hardware::OpenSmHost}, "dead"));
  CHECK_FALSE(canShow({"leaf", Hardware::Cumulus}, "flash-fails"));
}

TEST_CASE("whatever is swapped, each designed port holds one cable") {
  std::mt19937 random(5);
  for (int round = 0; round < 100; ++round) {
    Description site = smallSite();
    const auto& designed = site.fabrics.front().cables;
    for (int count = 0; count < 6; ++count) {
      const CableDescription& cable = designed[random() % designed.size()];
      site.faults.push_back({"swapped-cable", random() % 2 == 0
                                                  ? cable.lower + '/' + cable.lowerPort
                                                  : cable.upper + '/' + cable.upperPort});
    }
    const Wiring wiring = layCables(site).front();
    std::multiset<PlantPort> meant;
    std::multiset<PlantPort> laid;
    for (const auto& cable : designed) {
      meant.insert(
          {PlantPort{cable.lower, cable.lowerPort}, PlantPort{cable.upper, cable.upperPort}});
    }
    for (const auto& cable : wiring.cables()) laid.insert({cable.lower, cable.upper});
    CHECK(laid == meant);
  }
}

TEST_CASE("a fabric and its devices reach the simulator's process whole") {
  Description site = smallSite({{"dead-leaf", "b1"}});
  site.devices.push_back(
      {.name = "ufm", .hardware = Hardware::Ufm, .fabric = "rails", .password = "set-up"});
  const Description read = parseDescription(descriptionText(site));
  CHECK(read.devices.back().hardware == Hardware::Ufm);
  CHECK(read.devices.back().fabric == "rails");
  CHECK(read.devices.back().password == "set-up");
  CHECK(read.fabrics.at(0).scaleOut);
  CHECK(spoiltCables(read).size() == 6);
}

TEST_CASE("a plant shows no link of a dead leaf or of a host that is off") {
  Yard yard(smallSite({{"dead-leaf", "b1/mlx5_4"}}));
  const Plant& plant = yard.plant();
  CHECK_FALSE(plant.isUp("leaf-2-b"));
  CHECK(plant.isUp("leaf-1-b"));
  CHECK(plant.links().size() == 30);
  CHECK(plant.linksOf("leaf-2-b").empty());
  CHECK(plant.linksOf("spine-1").size() == 10);
  yard.machine("a1").powerOff(false);
  CHECK_FALSE(plant.isUp("a1"));
  CHECK(plant.links().size() == 28);
  CHECK(plant.linksOf("leaf-1-a").size() == 5);
}

}  // namespace
}  // namespace rackform::sim
