#include <doctest/doctest.h>
#include <fmt/format.h>

#include <cmath>

#include "engine/base/text.hpp"
#include "tests/unit/plant/yard.hpp"

namespace rackform::sim {
namespace {

using Percents = std::vector<long>;

const Words kAllReduce{"all_reduce_perf", "-b", "8G", "-e", "8G"};
const Words kTraining{"python3", "-m", "rackform_train", "--size", "tray", "--steps", "3"};

bool says(const std::string& text, const std::string& part) {
  return text.find(part) != std::string::npos;
}

double numberAfter(const std::string& text, const std::string& label) {
  const auto at = text.rfind(label);
  REQUIRE(at != std::string::npos);
  return std::stod(text.substr(at + label.size()));
}

/// Noise is under 2%.
long percentOf(double figure, double sound) {
  return std::lround(figure / sound * 20) * 5;
}

Yard::Outcome writeTest(Yard& yard, const Words& pair, const Words& options) {
  Words command{"python3", "rdma_pair.py", "--seconds", "5"};
  command.insert(command.end(), options.begin(), options.end());
  return yard.finish(pair, command);
}

/// What the first of the pair writes from each port; 0 where it fails.
Percents writePercents(Yard& yard, const Words& pair,
                       const Words& options = {"--ports", "mlx5_0,mlx5_4"}) {
  const auto outcome = writeTest(yard, pair, options);
  Percents percents;
  for (const auto& line : split(outcome.log, '\n')) {
    if (line.starts_with(" 65536"))
      percents.push_back(percentOf(std::stod(wordsOfLine(line)[3]), 382));
    if (says(line, " failed: ")) percents.push_back(0);
  }
  CHECK(outcome.code == (std::ranges::count(percents, 0) == 0 ? 0 : 1));
  return percents;
}

/// Against the same job on a sound fabric.
long allReducePercent(std::vector<Fault> faults, const Words& trays,
                      const Variables& environment = {}) {
  const auto figure = [&](Yard&& yard) {
    const auto outcome = yard.finish(trays, kAllReduce, environment);
    return outcome.code == 0 ? numberAfter(outcome.log, "Avg bus bandwidth    :") : 0;
  };
  return percentOf(figure(Yard(smallSite(std::move(faults)))), figure(Yard(smallSite())));
}

TEST_CASE("a host lists the design's adapters as the plant has them") {
  Yard yard(smallSite({{"dead-link", "a1"}, {"slow-link", "a1/mlx5_4"}}));
  const std::string all = yard.run("a1", "ibstat");
  const auto second = all.find("CA 'mlx5_4'");
  REQUIRE(second != std::string::npos);
  CHECK(says(all.substr(0, second), "State: Down\n\t\tPhysical state: Polling\n\t\tRate: 10\n"));
  CHECK(says(all.substr(second), "State: Active\n\t\tPhysical state: LinkUp\n\t\tRate: 200\n"));
  CHECK(says(all.substr(second),
             fmt::format("Port GUID: {:#018x}", yard.plant().guidOf({"a1", "mlx5_4"}))));
  CHECK(yard.plant().guidOf({"a1", "mlx5_4"}) != yard.plant().guidOf({"a2", "mlx5_4"}));

  const std::string devices = "/sys/class/infiniband";
  CHECK(yard.run("a1", "ls " + devices) == "mlx5_0\nmlx5_4\n");
  CHECK(yard.run("a1", "cat " + devices + "/mlx5_0/ports/1/state") == "1: DOWN\n");
  CHECK(yard.run("a1", "cat " + devices + "/mlx5_4/ports/1/rate") == "200 Gb/sec (4X HDR)\n");
  CHECK(yard.run("a1", "cat " + devices + "/mlx5_4/fw_ver") == "28.42.1270\n");
}

TEST_CASE("an Ethernet rail's RDMA device is named after its interface, or by the site") {
  Description site = smallSite({}, true);
  CHECK(Yard(site).run("a1", "ls /sys/class/infiniband") == "roce_p0_r0\nroce_p0_r1\n");
  site.network.ports = {"rdma_r0", "rdma_r1"};
  CHECK(Yard(site).run("a1", "ls /sys/class/infiniband") == "rdma_r0\nrdma_r1\n");
}

TEST_CASE("a sound fabric gives the logs of a site that declares none") {
  Description plain = smallSite();
  plain.fabrics.clear();
  plain.network.ports = {"mlx5_0", "mlx5_4"};
  Yard without(plain);
  Yard with(smallSite());
  for (const Words& command : {Words{"ibstat"}, Words{"rdma_pair.py"}, kAllReduce, kTraining}) {
    const std::string log = with.finish({"a1", "b1"}, command).log;
    CHECK_FALSE(log.empty());
    CHECK(log == without.finish({"a1", "b1"}, command).log);
  }
}

TEST_CASE("a tray's bad link is felt on its own rail, from both ends") {
  Yard yard(smallSite({{"slow-link", "a1/mlx5_4"}, {"dead-link", "b1"}}));
  CHECK(writePercents(yard, {"a1", "a2"}) == Percents{100, 50});
  CHECK(writePercents(yard, {"c1", "a1"}) == Percents{100, 50});
  CHECK(writePercents(yard, {"a2", "c1"}) == Percents{100, 100});
  CHECK(writePercents(yard, {"b1", "c1"}) == Percents{0, 100});
  CHECK(writePercents(yard, {"c1", "b1"}) == Percents{0, 100});
  CHECK(writePercents(yard, {"a1", "c1"}, {"--ports", "mlx5_0"}) == Percents{100});
  CHECK(writePercents(yard, {"a1", "c1"}, {"--ports", "mlx5_9"}) == Percents{0});
  CHECK(says(writeTest(yard, {"b1", "c1"}, {"--ports", "mlx5_0"}).log, "state is Down"));
}

TEST_CASE("unless they are named, only the ports that are up at the wanted rate are measured") {
  Yard yard(smallSite({{"slow-link", "a1/mlx5_4"}}));
  CHECK(writePercents(yard, {"a1", "b1"}, {}) == Percents{100});
  CHECK(writePercents(yard, {"b1", "a1"}, {"--gbps", "400"}) == Percents{100, 70});
  const auto none = writeTest(yard, {"a1", "b1"}, {"--gbps", "200"});
  CHECK(none.code == 1);
  CHECK(none.log == "rdma_pair.py: the peer has no RDMA port that is up\n");
}

TEST_CASE("a bad uplink is felt only by what leaves its leaf") {
  for (const char* fault : {"slow-link", "dead-link"}) {
    CAPTURE(fault);
    Yard yard(smallSite({{fault, "leaf-2-b"}}));
    CHECK(writePercents(yard, {"b1", "b2"}) == Percents{100, 100});
    CHECK(writePercents(yard, {"a1", "c1"}) == Percents{100, 100});
    CHECK(writePercents(yard, {"a1", "b2"}) == Percents{100, 50});
    CHECK(allReducePercent({{fault, "leaf-2-b"}}, {"a1", "c1"}) == 100);
    CHECK(allReducePercent({{fault, "leaf-2-b"}}, {"a1", "c1", "b1"}) == 50);
  }
}

TEST_CASE("leaves that have no spine in common cannot talk") {
  Yard yard(smallSite({{"dead-link", "leaf-1-a/3"},
                       {"dead-link", "leaf-1-a/4"},
                       {"dead-link", "leaf-1-b/5"},
                       {"dead-link", "leaf-1-b/6"}}));
  CHECK(writePercents(yard, {"a1", "b1"}) == Percents{0, 100});
  CHECK(writePercents(yard, {"a1", "c1"}) == Percents{50, 100});
}

TEST_CASE("a spine's uplink is felt only by what leaves its pod") {
  Description site = smallSite({{"slow-link", "spine-1"}});
  FabricDescription& rails = site.fabrics.front();
  rails.switches.insert(rails.switches.end(), {{"spine-3"}, {"core"}});
  for (auto& cable : rails.cables) {
    if (cable.lower.ends_with("-c"))
      cable = {cable.lower, cable.lowerPort, "spine-3", cable.lower + cable.lowerPort, 400};
  }
  for (const char* spine : {"spine-1", "spine-2", "spine-3"}) {
    rails.cables.push_back({spine, "33", "core", spine, 400});
  }
  Yard yard(site);
  CHECK(writePercents(yard, {"a1", "b1"}) == Percents{100, 100});
  CHECK(writePercents(yard, {"a1", "c1"}) == Percents{50, 50});
}

TEST_CASE("crossed rails cost bandwidth on InfiniBand, and the link where it is routed") {
  Yard infiniBand(smallSite({{"swapped-cable", "a1"}, {"swapped-cable", "leaf-1-c/1"}}));
  CHECK(writePercents(infiniBand, {"a1", "a2"}) == Percents{70, 70});
  CHECK(writePercents(infiniBand, {"b1", "a1"}) == Percents{70, 70});
  CHECK(writePercents(infiniBand, {"b1", "c1"}) == Percents{100, 100});
  Yard ethernet(smallSite({{"swapped-cable", "a1"}, {"swapped-cable", "leaf-1-c/1"}}, true));
  CHECK(writePercents(ethernet, {"b1", "a1"}, {}) == Percents{0, 0});
  CHECK(writePercents(ethernet, {"b1", "c1"}, {}) == Percents{0, 100});
  CHECK(writePercents(ethernet, {"b1", "a2"}, {}) == Percents{100, 100});
}

TEST_CASE("a collective across racks runs at its worst port's pace, and one on NVLink does not") {
  const std::pair<Fault, long> cases[] = {{{"slow-link", "a1"}, 50},
                                          {{"dead-link", "a1"}, 50},
                                          {{"dead-leaf", "a2"}, 50},
                                          {{"swapped-cable", "a1"}, 70}};
  for (const auto& one : cases) {
    CAPTURE(one.first.name);
    CHECK(allReducePercent({one.first}, {"a1", "a2", "b1", "b2"}) == one.second);
    CHECK(allReducePercent({one.first}, {"a1", "a2"}) == 100);
    CHECK(allReducePercent({one.first}, {"a1", "a2"}, {{"NCCL_MNNVL_ENABLE", "0"}}) == one.second);
  }
}

TEST_CASE("NCCL feels only the rails that NCCL_IB_HCA allows") {
  const auto percentWith = [](const char* allowed) {
    return allReducePercent({{"slow-link", "a1/mlx5_4"}}, {"a1", "b1"}, {{"NCCL_IB_HCA", allowed}});
  };
  for (const char* allowed : {"mlx5_0", "=mlx5_0:1", "^mlx5_4", "^=mlx5_4,mlx5"}) {
    CHECK(percentWith(allowed) == 100);
  }
  for (const char* allowed : {"mlx5", "=mlx5_4", "^mlx5_0", "mlx5_0,mlx5_4"}) {
    CHECK(percentWith(allowed) == 50);
  }
  Yard yard(smallSite({{"dead-link", "a1"}}));
  const auto log =
      yard.finish({"a1", "b1"}, kAllReduce, {{"NCCL_IB_HCA", "mlx5_0"}, {"NCCL_DEBUG", "INFO"}})
          .log;
  CHECK(says(log, "Using network Socket"));
  CHECK(numberAfter(log, "Avg bus bandwidth    :") < 7);
}

TEST_CASE("training across racks waits twice as long on a slow link") {
  const auto wait = [](std::vector<Fault> faults, const Words& trays) {
    Yard yard(smallSite(std::move(faults)));
    const std::string log = yard.finish(trays, kTraining).log;
    return numberAfter(log, "\"wait\":");
  };
  CHECK(wait({{"slow-link", "b1"}}, {"a1", "b1"}) / wait({}, {"a1", "b1"}) ==
        doctest::Approx(2).epsilon(0.15));
  CHECK(wait({{"slow-link", "b1"}}, {"b2", "b1"}) == wait({}, {"b2", "b1"}));
}

TEST_CASE("hosts talk only in a partition that has a full member") {
  Yard yard(smallSite());
  const std::map<std::string, std::vector<std::uint16_t>> tables{
      {"a1", {0x8101, 0x7fff}}, {"b1", {0x0101, 0x7fff}}, {"c1", {0x0101, 0x7fff}},
      {"a2", {0x8102, 0x7fff}}, {"b2", {0xffff}},         {"c2", {0x8000}}};
  yard.plant().keysOf = [&](const PlantPort& port) { return tables.at(port.node); };
  CHECK(writePercents(yard, {"a1", "b1"}) == Percents{100, 100});
  CHECK(writePercents(yard, {"b2", "c1"}) == Percents{100, 100});
  CHECK(writePercents(yard, {"b1", "c1"}) == Percents{0, 0});
  CHECK(writePercents(yard, {"a1", "a2"}) == Percents{0, 0});
  CHECK(writePercents(yard, {"c2", "b2"}) == Percents{0, 0});

  CHECK(yard.finish({"a1", "a2"}, kAllReduce).code == 0);
  CHECK(yard.finish({"a1", "b1", "b2"}, kAllReduce).code == 0);
  const auto collective = yard.finish({"a1", "b1", "c1"}, kAllReduce, {{"NCCL_DEBUG", "WARN"}});
  CHECK(collective.code != 0);
  CHECK(says(collective.log, "Got completion with error 12"));
  const auto training = yard.finish({"a2", "b1"}, kTraining);
  CHECK(training.code == 1);
  CHECK(says(training.log, R"("result":"failed")"));
}

TEST_CASE("a job keeps the links that it started with") {
  Yard yard(smallSite({{"slow-link", "leaf-1-a"}}));
  const auto slow = yard.finish({"a1", "b1"}, kAllReduce);
  yard.restart({});
  CHECK(yard.logOf(slow.run) == slow.log);
  const auto sound = yard.finish({"a1", "b1"}, kAllReduce);
  CHECK(percentOf(numberAfter(slow.log, "bandwidth    :"),
                  numberAfter(sound.log, "bandwidth    :")) == 50);
  yard.restart({{"dead-leaf", "a1"}});
  CHECK(yard.logOf(sound.run) == sound.log);
}

}  // namespace
}  // namespace rackform::sim
