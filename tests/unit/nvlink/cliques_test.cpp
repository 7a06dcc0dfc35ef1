#include "engine/domain/nvlink/cliques.hpp"

#include <doctest/doctest.h>

#include "engine/base/error.hpp"

using namespace rackform::nvlink;

namespace {

Member memberOf(const std::string& tray, const std::string& partition, int id,
                const std::string& clique, const std::string& cluster = "aa") {
  return {tray, std::vector<Gpu>(4, {1, "Completed", "Success", cluster, clique}), 4, partition,
          id};
}

std::string misfitsAmong(const std::vector<Member>& rack) {
  std::string names;
  for (const auto& [name, misfit] : findMisfits(rack)) names += name;
  return names;
}

}  // namespace

TEST_CASE("nvidia-smi's fabric fields are read, with those that it does not have") {
  const auto gpus = parseGpus(
      "0xfedcba9876543210, 7F3A0000-0000-0000-0000-000000000001, 32766, Completed, Success\r\n"
      "[N/A], 00000000-0000-0000-0000-000000000000, [N/A], In Progress, Busy, try again\n\n");
  REQUIRE(gpus.size() == 2);
  CHECK(gpus[0].guid == 0xfedcba9876543210);
  CHECK(gpus[0].cluster == "7f3a0000-0000-0000-0000-000000000001");
  CHECK(gpus[0].status == "Success");
  CHECK(gpus[1].guid == 0);
  CHECK(gpus[1].cluster + gpus[1].clique == "");
  CHECK(gpus[1].status == "Busy, try again");
  CHECK_THROWS_AS(parseGpus("Field \"fabric.cliqueId\" is not a valid field"), rackform::Error);
}

TEST_CASE("a tray needs all its GPUs completed, with one cluster and clique") {
  Member tray = memberOf("x", "a", 1, "1");
  CHECK(misfitsAmong({tray}) == "");
  SUBCASE("state") {
    tray.gpus[2].state = "In Progress";
  }
  SUBCASE("status") {
    tray.gpus[2].status = "Insufficient Resources";
  }
  SUBCASE("clique") {
    tray.gpus[3].clique = "2";
  }
  SUBCASE("cluster") {
    tray.gpus[3].cluster = "bb";
  }
  SUBCASE("GUID") {
    tray.gpus[0].guid = 0;
  }
  SUBCASE("count") {
    tray.gpus.pop_back();
  }
  CHECK(misfitsAmong({tray}) == "x");
}

TEST_CASE("the default clique of another rack is not this one's") {
  const auto misfits = findMisfits({memberOf("x", "d", kDefaultId, "32766"),
                                    memberOf("y", "d", kDefaultId, "32766", "bb"),
                                    memberOf("z", "d", kDefaultId, "32766")});
  REQUIRE(misfits.size() == 1);
  CHECK_FALSE(misfits.at("y").stale);
}

TEST_CASE("a partition has one clique, which need not be its ID") {
  CHECK(misfitsAmong({memberOf("x", "a", 1, "7"), memberOf("y", "a", 1, "7")}) == "");
  CHECK(misfitsAmong({memberOf("x", "a", 1, "7"), memberOf("y", "a", 1, "8")}) == "xy");
  CHECK(misfitsAmong({memberOf("x", "a", 1, "7"), memberOf("y", "a", 1, "8"),
                      memberOf("z", "a", 1, "7")}) == "y");
  CHECK(misfitsAmong({memberOf("x", "a", 1, "7"), memberOf("y", "a", 1, "1"),
                      memberOf("z", "a", 1, "7")}) == "xz");
}

TEST_CASE("no two partitions share a clique, and only the default one has 32766") {
  CHECK(misfitsAmong({memberOf("x", "a", 1, "1"), memberOf("y", "b", 2, "1")}) == "y");
  CHECK(misfitsAmong({memberOf("x", "a", 1, "7"), memberOf("y", "b", 2, "7")}) == "xy");
  CHECK(misfitsAmong({memberOf("x", "a", 1, "32766"), memberOf("y", "a", 1, "32766")}) == "xy");
}
