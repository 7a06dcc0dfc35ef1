#include "providers/nvos/cluster.hpp"

#include <doctest/doctest.h>

using namespace rackform;

TEST_CASE("a controller is configured only if its status and its control plane both say so") {
  using State = nvos::Controller::State;
  const auto stateOf = [](const char* cluster, const char* app) {
    return nvos::controllerFrom(json::parse(cluster), json::parse(app)).state;
  };
  const char* up = R"({"state": "enabled", "nmxc-conn": "up"})";
  const char* good = R"({"status": "ok", "addition-info": "CONTROL_PLANE_STATE_CONFIGURED"})";
  CHECK(stateOf(up, good) == State::Configured);
  CHECK(stateOf(R"({"state": "enabled", "nmxc-conn": {"state": "up"}})",
                R"({"status": "ok", "additional-info": "CONTROL_PLANE_STATE_CONFIGURED"})") ==
        State::Configured);
  CHECK(stateOf(up, R"({"status": "ok"})") == State::Starting);
  CHECK(stateOf(up, R"({"status": "not ok", "addition-info": "CONTROL_PLANE_STATE_CONFIGURED"})") ==
        State::Starting);
  CHECK(stateOf(up, R"({"status": "ok", "addition-info": "CONTROL_PLANE_STATE_UNCONFIGURED"})") ==
        State::Unconfigured);
  CHECK(stateOf(R"({"state": "enabled", "nmxc-conn": "down"})", good) == State::Starting);
  CHECK(stateOf(R"({"state": "disabled"})", "{}") == State::Disabled);
}

TEST_CASE("a partition's numbers may be text, and its GUIDs keep all 64 bits") {
  const auto partition = nvos::partitionFrom(3, json::parse(R"({
    "name": "a", "mcast-limit": "56", "resiliency-mode": "user_action_required", "num-gpus": 2,
    "locations": {"1.1.1.1": {"uuid": 18446744073709551615}, "1.1.1.2": {"uuid": "12"}}})"));
  CHECK(partition.multicastLimit == 56);
  CHECK(partition.resiliency == nvlink::Resiliency::UserAction);
  CHECK(partition.gpus.at(UINT64_MAX) == "1.1.1.1");
  CHECK(partition.gpus.contains(12));
}

TEST_CASE("a partition whose GPUs cannot be made out is not taken to be empty") {
  CHECK_THROWS_AS(nvos::partitionFrom(3, json::parse(R"({"num-gpus": "4"})")), Unreachable);
  CHECK_THROWS_AS(nvos::partitionFrom(3, json::parse(R"({"locations": {"1.1.1.1": {}}})")),
                  Unreachable);
}

TEST_CASE("the topology is set, and Fabric Manager's other lines are kept") {
  const std::string before = "#MNNVL_TOPOLOGY=a\nMNNVL_TOPOLOGY = b\r\nLOG_LEVEL=4";
  CHECK(nvos::topologyIn(before) == "b");
  const std::string after = nvos::withTopology(before, "c");
  CHECK(after == "#MNNVL_TOPOLOGY=a\nLOG_LEVEL=4\nMNNVL_TOPOLOGY=c\n");
  CHECK(nvos::withTopology(after, "c") == after);
}
