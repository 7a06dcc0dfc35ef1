#include "providers/cumulus/cover.hpp"

#include <doctest/doctest.h>

#include "tests/unit/cumulus/fixture.hpp"

using namespace rackform;

TEST_CASE("a spine does not change while it is the last way up for any leaf") {
  const Site site = testing::ethernetSite(testing::kRailDesign);
  using Links = std::set<std::string>;
  const auto lack = [&](const Links& down) {
    return cumulus::lackOfCover(testing::switchIn(site, "spine-01"), {}, [&](const auto& spine) {
      std::set<std::string> up;
      const auto managed = testing::switchIn(site, spine);
      for (const auto& port : managed.own.ports) {
        if (!down.contains(spine) && !down.contains(spine + " " + port.peer)) up.insert(port.name);
      }
      return up;
    });
  };
  CHECK(lack({}).empty());
  CHECK(lack({"spine-02"}).ends_with("are up to take its traffic"));
  CHECK(lack({"spine-02 leaf-02-01"}).ends_with("reach leaf-02-01 to take its traffic"));
  CHECK(lack({"spine-02 leaf-02-01", "spine-01 leaf-02-01"}).empty());
  CHECK(lack({"spine-01", "spine-02"}).empty());
}
