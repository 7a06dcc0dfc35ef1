#include <doctest/doctest.h>

#include <algorithm>
#include <tuple>

#include "tests/unit/kinds/memory_site.hpp"

namespace rackform::testing {
namespace {

using namespace std::chrono_literals;
using Variables = std::map<std::string, std::string>;
using Names = std::vector<std::string>;

Site siteWithBurnIn(const std::string& spec, const std::string& more = "") {
  return loadBesideSite(document("BurnIn", "ours", spec) + more +
                        document("Rack", "r1", R"({model: gb300-nvl72,
      compute: {bmc: "10.0.1.[1-18]", host: "10.1.1.[1-18]"},
      overrides: {"r1-c[01-09]": {labels: {leaf: l1}}}})"));
}

Names stageNames(const Suite& suite) {
  Names names;
  for (const auto& stage : suite.stages) names.push_back(stage.name);
  return names;
}

const SuiteStage& stageNamed(const Suite& suite, const std::string& name) {
  const auto found = std::ranges::find(suite.stages, name, &SuiteStage::name);
  REQUIRE(found != suite.stages.end());
  return *found;
}

Duration lengthOf(const Suite& suite) {
  Duration total{0};
  for (const auto& stage : suite.stages) total += stage.duration;
  return total;
}

TEST_CASE("with no BurnIn, the defaults are those of an empty one") {
  const Site declared = siteWithBurnIn("null");
  CHECK(declared.burnIn.declared);
  CHECK(declared.warnings.empty());
  CHECK(declared.burnIn.network.environment.at("NCCL_MNNVL_ENABLE") == "1");
  for (const Site& site : {loadBuiltIns(), loadBesideSite(document("Server", "a", "{bmc: a}"))}) {
    CHECK_FALSE(site.burnIn.declared);
    CHECK(site.suites.at(site.burnIn.suite).name == "standard");
    CHECK(site.burnIn.network.fabric == "infiniband");
    CHECK(site.burnIn.network.environment == declared.burnIn.network.environment);
  }
}

TEST_CASE("each built-in suite holds the shorter one's stages unchanged, and ends with Xids") {
  const auto suites = loadBuiltIns().suites;
  const auto definition = [](const SuiteStage& s) {
    return std::tie(s.check, s.scope, s.duration, s.timeout, s.minimum, s.arguments, s.environment,
                    s.level, s.collective, s.directory, s.model, s.size, s.steps);
  };
  for (const auto& [shorter, longer] : {std::pair{"quick", "standard"}, {"standard", "soak"}}) {
    for (const auto& stage : suites.at(shorter).stages) {
      CAPTURE(stage.name);
      CHECK((definition(stage) == definition(stageNamed(suites.at(longer), stage.name))));
    }
  }
  for (const auto& entry : suites) {
    CHECK(entry.second.stages.back().check == Check::Xid);
    for (const auto& stage : entry.second.stages) CHECK(stage.timeout >= stage.duration + 5min);
  }
  CHECK(std::chrono::abs(lengthOf(suites.at("quick")) - 10min) < 4min);
  CHECK(std::chrono::abs(lengthOf(suites.at("standard")) - 90min) < 15min);
  CHECK(lengthOf(suites.at("soak")) > 20h);
}

TEST_CASE("a changed suite takes the BurnIn's name, and the built-in one stays") {
  const Site site = siteWithBurnIn(R"({suite: quick, skip: [ibstat, nvlink],
      overrides: {tray-training: {duration: 1h}, dcgm-1: {level: 2}, rack-all-reduce: {minimum: 812.5}},
      stages: [{name: mine, check: command, scope: site, command: [run, 010], reads: nccl-tests,
                launch: mpi, timeout: 2m, environment: {A: On}}]})");
  CHECK(site.burnIn.suite == "ours");
  const Suite& ours = site.suites.at("ours");
  CHECK(stageNames(ours) == Names{"nvidia-smi", "dcgm-1", "tray-all-reduce", "tray-training",
                                  "rack-nvidia-smi", "rack-all-reduce", "fabric-all-reduce",
                                  "closing-xid", "mine"});
  CHECK(stageNamed(ours, "tray-training").timeout == 95min);
  CHECK(stageNamed(ours, "tray-training").model == "dense");
  CHECK(stageNamed(ours, "dcgm-1").duration == 2min);
  CHECK(stageNamed(ours, "rack-all-reduce").minimum == 812.5);
  CHECK(stageNamed(ours, "rack-all-reduce").scope == Scope::Rack);

  const auto& mine = ours.stages.back();
  CHECK(mine.scope == Scope::Site);
  CHECK(mine.command == Names{"run", "010"});
  CHECK(mine.reads == Tool::NcclTests);
  CHECK(mine.mpi);
  CHECK(mine.duration == 2min);
  CHECK(mine.environment == Variables{{"A", "On"}});

  CHECK(site.suites.at("quick").stages.size() == 10);
  CHECK(stageNamed(site.suites.at("quick"), "tray-training").duration < 10min);
}

TEST_CASE("a suite may be the site's own, or only the BurnIn's stages") {
  const auto suite = document("BurnInSuite", "quick", "{stages: [{name: a, check: ib-write-bw}]}");
  const Site replaced = siteWithBurnIn("{suite: quick}", suite);
  CHECK(replaced.burnIn.suite == "quick");
  CHECK_FALSE(replaced.suites.contains("ours"));
  CHECK(stageNames(replaced.suites.at("quick")) == Names{"a"});
  CHECK(replaced.suites.at("quick").stages[0].scope == Scope::Fabric);

  const Site own = siteWithBurnIn("{suite: none, stages: [{name: b, check: training, steps: 5}]}");
  CHECK(stageNames(own.suites.at(own.burnIn.suite)) == Names{"b"});
  CHECK(own.suites.at("ours").stages[0].steps == 5);
}

TEST_CASE("a command can be read as every tool that has a judge") {
  for (const auto& name : toolNames()) {
    const Site site =
        siteWithBurnIn("{stages: [{name: a, check: command, command: [a], reads: " + name + "}]}");
    CHECK(nameOf(site.suites.at("ours").stages.back().reads.value()) == name);
  }
}

TEST_CASE("every other field of a BurnIn is lowered") {
  const auto burnIn =
      siteWithBurnIn(R"({image: "r.example/b:1", runtime: podman, runArguments: [-v, "/a:/b"],
      tools: {nccl-tests: /opt/nccl/, alltoall_perf: alltoall_perf_mpi, dcgmi: /opt/dcgmi},
      network: {fabric: spectrum-x, ports: [mlx5_0, mlx5_1], portGbps: 800},
      nccl: {NCCL_IB_TC: 104, NCCL_NVLS_ENABLE: null, UCX_TLS: tcp},
      watch: {interval: 10s, maxCelsius: 87.5, maxWatts: 7000},
      minimumTrays: 17, failureDomains: [leaf], peerTolerance: 7.5%})")
          .burnIn;
  CHECK(burnIn.container.image == "r.example/b:1");
  CHECK(burnIn.container.runtime == "podman");
  CHECK(burnIn.container.arguments == Names{"-v", "/a:/b"});
  CHECK(burnIn.tools == Variables{{"all_gather_perf", "/opt/nccl/all_gather_perf"},
                                  {"all_reduce_perf", "/opt/nccl/all_reduce_perf"},
                                  {"alltoall_perf", "alltoall_perf_mpi"},
                                  {"dcgmi", "/opt/dcgmi"},
                                  {"reduce_scatter_perf", "/opt/nccl/reduce_scatter_perf"}});
  CHECK(burnIn.network.ports == Names{"mlx5_0", "mlx5_1"});
  CHECK(burnIn.network.portsPerTray == 2);
  CHECK(burnIn.network.portGbps == 800);
  const auto& nccl = burnIn.network.environment;
  CHECK(nccl.at("NCCL_IB_ADAPTIVE_ROUTING") == "1");
  CHECK(nccl.at("NCCL_IB_TC") == "104");
  CHECK(nccl.at("UCX_TLS") == "tcp");
  CHECK_FALSE(nccl.contains("NCCL_NVLS_ENABLE"));
  CHECK(burnIn.watch.interval == 10s);
  CHECK(burnIn.watch.maxCelsius == 87.5);
  CHECK(burnIn.watch.maxWatts == 7000);
  CHECK(burnIn.minimumTrays == 17);
  CHECK(burnIn.failureDomains == Names{"leaf"});
  CHECK(burnIn.peerTolerance == doctest::Approx(0.075));
}

TEST_CASE("an NcclProfile replaces a fabric's, or is asked for by name") {
  const auto profiles = document("NcclProfile", "roce", "{environment: {A: 1}}") +
                        document("NcclProfile", "cloud", "{environment: {B: 2}}");
  CHECK(siteWithBurnIn("{network: {fabric: roce}}", profiles).burnIn.network.environment ==
        Variables{{"A", "1"}});
  CHECK(siteWithBurnIn("{ncclProfile: cloud}", profiles).burnIn.network.environment ==
        Variables{{"B", "2"}});
}

TEST_CASE("active trays with no host, and a rack that cannot reach its minimum, draw warnings") {
  const Site site = loadBesideSite(document("BurnIn", "ours", "{minimumTrays: 18}") +
                                   document("Rack", "r[1-3]", R"({model: gb300-nvl72,
      compute: {bmc: "10.0.{rack}.[1-18]"}, switches: {bmc: "10.2.{rack}.[1-9]"},
      overrides: {r1: {compute: {host: "10.1.1.[1-18]"}}, r2-c18: {lifecycle: rma}, r3: {lifecycle: planned}}})"));
  REQUIRE(site.warnings.size() == 2);
  CHECK(site.warnings[0].message.starts_with("no host for r2-c[01-17], so"));
  CHECK(site.warnings[1].message.starts_with("r2 cannot pass"));
}

}  // namespace
}  // namespace rackform::testing
