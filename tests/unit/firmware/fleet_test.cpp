#include <doctest/doctest.h>

#include "engine/domain/versions_fleet.hpp"

namespace rackform::testing {

using Standing = RunningVersion::Standing;

TEST_CASE("versions are grouped, with the odd ones first") {
  std::vector<RunningVersion> running;
  for (const std::string tray : {"c10", "c2", "c1"}) {
    for (const auto* id : {"GPU_0", "GPU_1"}) {
      const bool odd = tray == "c2" && id == std::string("GPU_1");
      running.push_back({tray, "tray", id, odd ? "1" : "2", "2",
                         odd ? Standing::OffBaseline : Standing::OnBaseline});
    }
    running.push_back({tray, "tray", "NIC", tray == "c10" ? "old" : "new"});
    running.push_back({tray, "tray", "DPU_NODE", tray});
  }
  running.push_back({"s1", "switch", "NIC", "its own"});
  const auto groups = groupVersions(running);
  REQUIRE(groups.size() == 9);
  CHECK(groups[0].standing == Standing::OffBaseline);
  CHECK(groups[0].devices == std::vector<std::string>{"c2"});
  CHECK(groups[1].standing == Standing::Minority);
  CHECK(groups[1].devices == std::vector<std::string>{"c10"});
  CHECK(groups[1].wanted == "new");
  CHECK(groups[2].devices == std::vector<std::string>{"c1", "c10"});
  CHECK(groups[3].devices == std::vector<std::string>{"c1", "c2", "c10"});
  CHECK(groups[4].standing == Standing::Uncovered);
}

TEST_CASE("of two peers that differ, both are odd") {
  const auto groups = groupVersions({{"a", "tray", "NIC", "1"}, {"b", "tray", "NIC", "2"}});
  REQUIRE(groups.size() == 2);
  CHECK(groups[0].wanted == "2");
  CHECK(groups[1].wanted == "1");
}

}  // namespace rackform::testing
