#include <doctest/doctest.h>

#include <cmath>
#include <sstream>

#include "engine/base/text.hpp"
#include "tests/unit/sim/cluster.hpp"

namespace rackform::sim {
namespace {

doctest::Approx within(double share, double of) {
  return doctest::Approx(of).epsilon(share).scale(0);
}

double busBandwidthIn(const std::string& log) {
  const auto row = log.find("  8589934592  ");
  REQUIRE(row != std::string::npos);
  std::istringstream columns(log.substr(row));
  std::string column;
  for (int count = 0; count < 8; ++count) columns >> column;
  return std::stod(column);
}

double measured(Cluster& cluster, TestJob job) {
  return busBandwidthIn(cluster.finish(job));
}

/// The last record of a type from each rank.
std::vector<json::value> lastRecords(const std::string& log, const std::string& type) {
  std::vector<json::value> records(kTrayGpus);
  for (const auto& line : split(log, '\n')) {
    const json::value record = json::parse(line.substr(line.find('{')));
    if (JsonView(record)["type"].view() != type) continue;
    records.at(*JsonView(record)["rank"].integer() % kTrayGpus) = record;
  }
  return records;
}

double figureOf(const json::value& record, const char* name) {
  return record.at(name).to_number<double>();
}

double mfuOf(Cluster& cluster, TestJob job) {
  const std::string log = cluster.finish(job);
  const json::value start = lastRecords(log, "start")[0];
  return figureOf(start, "flopsPerToken") * figureOf(start, "tokensPerStep") /
         figureOf(lastRecords(log, "steps")[0], "seconds") / 2450e12;
}

}  // namespace

TEST_CASE("bandwidth follows the hardware and the shape") {
  Cluster gb300(2);
  CHECK(measured(gb300, allReduceOn({0})) == within(0.025, 685));
  CHECK(measured(gb300, allReduceOn({0, 1})) == within(0.025, 840));
  Cluster gb200(4, {}, Hardware::Gb200Tray);
  CHECK(measured(gb200, allReduceOn({0})) == within(0.025, 663));
  CHECK(measured(gb200, allReduceOn({0, 1, 2, 3}, "/opt/alltoall_perf_mpi")) == within(0.04, 90));
  TestJob portsOnly = allReduceOn({0, 1});
  portsOnly.environment["NCCL_MNNVL_ENABLE"] = "0";
  CHECK(measured(gb200, portsOnly) == within(0.04, 200));
}

TEST_CASE("noise is under a percent, and the same in every rehearsal") {
  const auto figures = [] {
    Cluster cluster(1);
    std::vector<double> all(40);
    for (double& figure : all) figure = measured(cluster, allReduceOn({0}));
    return all;
  };
  double squares = 0;
  for (const double figure : figures()) squares += std::pow(figure / 685 - 1, 2);
  CHECK(std::sqrt(squares / 40) > 0.004);
  CHECK(std::sqrt(squares / 40) < 0.01);
  CHECK(figures() == figures());
}

TEST_CASE("training is less efficient with experts, and with size") {
  Cluster cluster(16);
  const double tray = mfuOf(cluster, trainingOn({0}));
  CHECK(tray == within(0.025, 0.45));
  CHECK(mfuOf(cluster, trainingOn({0}, "moe")) < 0.8 * tray);
  const double site = mfuOf(cluster, trainingOn({0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13}));
  CHECK(site < tray);
  CHECK(site > 0.9 * tray);
}

TEST_CASE("a slow GPU computes for longer, and every other rank waits for it") {
  Cluster cluster(2, {{1, {Trap::SlowGpu}}});
  TestJob job = trainingOn({0, 1});
  const json::value healthy = lastRecords(cluster.finish(job), "steps")[0];
  const auto ranks = lastRecords(cluster.log(job, 1), "steps");
  for (int gpu = 0; gpu < kTrayGpus; ++gpu) {
    const double ratio = figureOf(ranks[gpu], "compute") / figureOf(healthy, "compute");
    CHECK(ratio == within(0.025, gpu == weakGpuOf("t1") ? 1.15 : 1));
    CHECK(figureOf(ranks[gpu], "seconds") == figureOf(healthy, "seconds"));
  }
  CHECK(figureOf(healthy, "wait") > 0.15 * figureOf(healthy, "compute"));
}

TEST_CASE("silent corruption shows in one rank's gradients, and nowhere else") {
  Cluster healthy(1);
  Cluster corrupt(1, {{0, {Trap::SilentCorruption}}});
  TestJob job = trainingOn({0});
  const std::string log = corrupt.finish(job);
  const std::string usual = healthy.finish(job);
  CHECK(lastRecords(log, "steps") == lastRecords(usual, "steps"));
  for (int gpu = 0; gpu < kTrayGpus; ++gpu) {
    const bool same = lastRecords(log, "check")[gpu] == lastRecords(usual, "check")[gpu];
    CHECK(same == (gpu != weakGpuOf("t0")));
  }
}

TEST_CASE("dead NVLinks are listed, and slow the whole group") {
  Cluster cluster(2, {{1, {Trap::DeadNvlink}}});
  CHECK_FALSE(holdsText(cluster.host(0).run("nvidia-smi nvlink -s").output, "<inactive>"));
  CHECK(holdsText(cluster.host(1).run("nvidia-smi nvlink -s").output, "Link 17: <inactive>"));
  CHECK(measured(cluster, allReduceOn({0, 1})) == within(0.025, 560));
}

TEST_CASE("a fall-back to TCP shows only in jobs that use the network") {
  Cluster cluster(3, {{1, {Trap::TcpFallback}}});
  TestJob inRack = allReduceOn({0, 1});
  CHECK_FALSE(holdsText(cluster.finish(inRack), "Socket"));
  TestJob across = allReduceOn({2, 1});
  const std::string log = cluster.finish(across);
  CHECK(holdsText(log, "NCCL INFO Using network Socket"));
  CHECK(busBandwidthIn(log) < 10);
  CHECK(cluster.ask(across, 0) == "exited");
  CHECK(mfuOf(cluster, trainingOn({1, 2})) < 0.2);
}

TEST_CASE("a hang stalls jobs across nodes, and spares those of one") {
  Cluster cluster(2, {{1, {Trap::JobHang}}});
  TestJob pair = allReduceOn({0, 1});
  CHECK_FALSE(holdsText(cluster.finish(pair), "Avg bus bandwidth"));
  CHECK(cluster.ask(pair, 0) == "timed-out");
  CHECK(measured(cluster, allReduceOn({1})) > 600);
}

TEST_CASE("an Xid kills a job under load, and stays in the kernel log until a reboot") {
  Cluster cluster(2, {{1, {Trap::Xid}}});
  TestJob dmesg{.trays = {1}, .command = {"dmesg"}};
  CHECK_FALSE(holdsText(cluster.finish(dmesg), "Xid"));
  TestJob job = trainingOn({0, 1});
  CHECK_FALSE(holdsText(cluster.finish(job), R"("kind":"device")"));
  CHECK(holdsText(cluster.log(job, 1), R"("kind":"device")"));
  CHECK_FALSE(holdsText(cluster.log(dmesg), "Xid"));
  CHECK_FALSE(holdsText(cluster.host(0).run("dmesg").output, "Xid"));

  cluster.restart();
  CHECK(holdsText(cluster.finish(dmesg), "): 95, Uncontained"));
  cluster.machine(1).reboot(false);
  cluster.clock.advance(kBootTime);
  CHECK_FALSE(holdsText(cluster.finish(dmesg), "Xid"));
}

TEST_CASE("an intermittent fault shows in the first job that can show it, and half of the rest") {
  Cluster cluster(1, {{0, {Trap::SometimesDeadNvlink}}});
  TestJob unaffected{.trays = {0}, .command = {"ibstat"}};
  cluster.finish(unaffected);
  CHECK(measured(cluster, allReduceOn({0})) < 500);
  int shown = 0;
  for (int round = 0; round < 60; ++round) shown += measured(cluster, allReduceOn({0})) < 500;
  CHECK(shown > 18);
  CHECK(shown < 42);
  for (const Trap trap : {Trap::SlowGpu, Trap::SilentCorruption, Trap::DeadNvlink,
                          Trap::TcpFallback, Trap::JobHang, Trap::Xid, Trap::Overheat}) {
    CHECK(intermittentFormOf(trap));
  }
}

TEST_CASE("a missing tool, and someone else's process") {
  Cluster cluster(2, {{1, {Trap::MissingTool, Trap::GpuBusy}}});
  TestJob job{.trays = {0, 1}, .command = {"/usr/bin/dcgmi", "diag", "-r", "3", "-j"}};
  CHECK(holdsText(cluster.finish(job), "targeted_power"));
  CHECK(cluster.ask(job, 0) == "exited");
  CHECK(cluster.ask(job, 1) == "no-program");
  const std::string query =
      "nvidia-smi --query-compute-apps=pid,process_name --format=csv,noheader";
  CHECK(cluster.host(0).run(query).output.empty());
  CHECK(holdsText(cluster.host(1).run(query).output, "inference-server"));
}

TEST_CASE("the BMC's sensors follow the load") {
  Cluster cluster(2, {{1, {Trap::Overheat}}});
  const auto watts = [&] {
    return figureOf(cluster.redfish(0, "Chassis/Chassis_0/EnvironmentMetrics").at("PowerWatts"),
                    "Reading");
  };
  const auto health = [&](int tray) {
    const std::string gpu = "HGX_GPU_" + std::to_string(weakGpuOf("t1"));
    const json::value margin =
        cluster.redfish(tray, "Chassis/" + gpu + "/Sensors/" + gpu + "_TEMP_1");
    return JsonView(margin)["Status"]["Health"].text();
  };
  const double idle = watts();
  CHECK(health(1) == "OK");
  const TestJob job = trainingOn({0, 1});
  cluster.launch(job);
  cluster.clock.advance(30s);
  CHECK(watts() > idle + 4000);
  CHECK(health(0) == "OK");
  CHECK(health(1) == "Critical");
  CHECK(holdsText(cluster.host(1).run("nvidia-smi -q -x").output, "hw_thermal_slowdown>Active"));
  const json::value report =
      cluster.redfish(1, "TelemetryService/MetricReports/HGX_PlatformEnvironmentMetrics_0");
  CHECK(holdsText(json::serialize(report), R"(_TEMP_1","MetricValue":"-4.500000")"));
  cluster.ask(job, 0, "stop");
  cluster.ask(job, 1, "stop");
  CHECK(watts() == idle);
  CHECK(health(1) == "OK");
}

TEST_CASE("a leak that began under load stays, and excuses a power-off") {
  Cluster cluster(1, {{0, {Trap::LeakUnderLoad}}});
  CHECK_FALSE(cluster.machine(0).leaking());
  cluster.launch(trainingOn({0}));
  cluster.clock.advance(30s);
  cluster.machine(0).powerOff(false);
  CHECK(cluster.machine(0).leaking());
  CHECK(cluster.recorded("violation", "what").empty());
  cluster.restart();
  CHECK_FALSE(cluster.machine(0).leaking());
}

}  // namespace rackform::sim
