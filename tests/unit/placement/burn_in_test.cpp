#include "engine/contract/fabric.hpp"
#include "engine/contract/fabric_infiniband.hpp"
#include "engine/domain/judge/port_figures.hpp"
#include "engine/workflows/burn_in/wiring.hpp"
#include "tests/unit/burn_in/lab.hpp"
#include "tests/unit/placement/hall.hpp"

namespace rackform::testing {
namespace {

constexpr const char* kInfiniBand = "{type: infiniband, switch: qm9700, capacity: 2}";
constexpr const char* kSpectrumX = "{type: spectrum-x, switch: sn5600, planes: 2, capacity: 2}";

Site burnInOn(const std::string& fabric, const std::string& network) {
  return hallOf(2, fabric, document("BurnIn", "own", "{network: {" + network + "}}"));
}

/// r2 has the first leaves, and r1 the second.
Fabric& addFabric(Lab& lab, Fabric::Type type) {
  auto added = std::make_shared<Fabric>(Fabric{.name = std::string(nameOf(type)), .type = type});
  for (const auto& tray : lab.site.inventory.devices()) {
    if (!added->isScaleOut()) break;
    added->design.nodes.push_back({.name = tray.name, .leafGroup = tray.rack == "r1" ? 2 : 1});
  }
  lab.site.fabrics[added->name] = added;
  return *added;
}

std::set<Names> groupsOf(const Lab& lab, const std::string& program) {
  std::set<Names> groups;
  for (const auto& [id, run] : lab.world.runs) {
    if (run.job.command.front() == program) groups.insert(run.job.nodes);
  }
  return groups;
}

}  // namespace

TEST_CASE("burn-in's network comes from the Fabric") {
  const Network infiniBand = hallOf(2, kInfiniBand).burnIn.network;
  CHECK(infiniBand.ports == Names{"mlx5_0", "mlx5_1", "mlx5_4", "mlx5_5"});
  CHECK(infiniBand.portGbps == 400);

  const Network spectrumX = burnInOn(kSpectrumX, "").burnIn.network;
  CHECK(spectrumX.fabric == "spectrum-x");
  CHECK(spectrumX.ports.at(5) == "roce_p1_r1");
  CHECK(spectrumX.portsPerTray == 8);
  CHECK(spectrumX.environment.contains("NCCL_IB_ADAPTIVE_ROUTING"));
}

TEST_CASE("a network that contradicts the Fabric is refused, and one that repeats it is not") {
  const auto refusal = [](const char* fabric, const char* network) {
    return refusalOf([&] { burnInOn(fabric, network); });
  };
  CHECK(refusal(kInfiniBand, "fabric: infiniband, portGbps: 400, portsPerTray: 4").empty());
  CHECK(refusal(kInfiniBand, "ports: [mlx5_5, mlx5_4, mlx5_1, mlx5_0]").empty());
  CHECK(says(refusal(kInfiniBand, "fabric: none"), "which is of type infiniband"));
  CHECK(says(refusal(kInfiniBand, "portGbps: 800"), "which runs at 400 Gb/s"));
  CHECK(says(refusal(kInfiniBand, "ports: [a, b, c, d]"), "which cables mlx5_0, mlx5_1"));
  CHECK(says(refusal(kSpectrumX, "ports: [a, b, c, d]"), "which gives a tray 8 ports"));
}

TEST_CASE("Spectrum-X's RDMA devices are matched to planes and rails by their order") {
  const burn_in::Wiring wiring(burnInOn(kSpectrumX, "ports: [a, b, c, d, e, f, g, h]"));
  CHECK(wiring.cableOf("r001-c03", "f") == "f goes to port swp2s0 of leaf-p2-02-01");
}

TEST_CASE("the judges tell which declared ports lag") {
  const Catalog catalog;
  const auto lagging = [&](Tool tool, const std::string& output) {
    const auto judge = makeJudge(tool, catalog, {.ports = {"a", "b", "c"}, .portGbps = 800});
    judge->feed(output);
    return judging::portFiguresOf(judge->finish(), 0.05).lagging;
  };
  const auto run = [](const char* port, int gbps) {
    return fmt::format(
        "# rackform: device {}\n #bytes #iterations BW peak[Gb/sec] BW average[Gb/sec] "
        "MsgRate[Mpps]\n 65536 1000 0.00 {} 1.0\n",
        port, gbps);
  };
  CHECK(lagging(Tool::IbWriteBw, run("a", 760) + run("b", 750) + run("c", 765)).empty());
  CHECK(lagging(Tool::IbWriteBw, run("a", 760) + run("b", 380) + run("c", 765)) == Names{"b"});
  CHECK(lagging(Tool::IbWriteBw,
                run("a", 760) + run("b", 760) + "# rackform: device c failed: it did not end\n") ==
        Names{"c"});

  const auto port = [](const char* name, const char* state, const char* physical, int gbps) {
    return fmt::format(
        "CA '{}'\nPort 1:\nState: {}\nPhysical state: {}\nRate: {}\nLink layer: InfiniBand\n", name,
        state, physical, gbps);
  };
  CHECK(lagging(Tool::Ibstat, port("a", "Down", "Polling", 10) +
                                  port("b", "Active", "LinkUp", 400) +
                                  port("c", "Initializing", "LinkUp", 800)) == Names{"a", "b"});
}

TEST_CASE("groups stay inside partitions, and have their trays in the placement's order") {
  Lab lab;
  auto& scaleOut = addFabric(lab, Fabric::Type::InfiniBand).partitionOf;
  for (const char* tray : {"r1-c01", "r1-c02", "r2-c05"}) scaleOut[tray] = "blue";
  auto& nvlink = addFabric(lab, Fabric::Type::Nvlink).partitionOf;
  for (const char* tray : {"r1-c04", "r1-c06"}) nvlink[tray] = "small";

  CHECK(lab.apply().troubles.empty());
  CHECK(lab.traysThatAre(burn_in::Standing::Accepted) == "r[1-2]-c[01-06]");
  CHECK(groupsOf(lab, "together") ==
        std::set<Names>{{"r1-c01", "r1-c02", "r1-c03", "r1-c05"},
                        {"r1-c04", "r1-c06"},
                        {"r2-c01", "r2-c02", "r2-c03", "r2-c04", "r2-c05", "r2-c06"}});
  CHECK(groupsOf(lab, "across") ==
        std::set<Names>{{"r2-c05", "r1-c01", "r1-c02"},
                        {"r2-c01", "r2-c02", "r2-c03", "r2-c04", "r2-c06", "r1-c03", "r1-c05",
                         "r1-c04", "r1-c06"}});
}

TEST_CASE("trays that a limited default partition cuts off are not tested across racks") {
  Lab lab;
  Fabric& scaleOut = addFabric(lab, Fabric::Type::InfiniBand);
  scaleOut.infiniBand = std::make_shared<InfiniBandIntent>(
      InfiniBandIntent{.defaultMembership = Membership::Limited});
  for (const auto& tray : lab.site.inventory.devices()) {
    if (tray.number < 6) scaleOut.partitionOf[tray.name] = "blue";
  }
  lab.apply();
  CHECK(lab.traysThatAre(burn_in::Standing::NotAccepted) == "r[1-2]-c06");
  CHECK(says(lab.standingOf("r1-c06").reason, "it is in no partition"));
  CHECK(lab.world.count("across") == 1);
}

TEST_CASE("a failure is narrowed inside its partition, and a lone tray is told why it cannot be") {
  Lab lab;
  auto& partitionOf = addFabric(lab, Fabric::Type::InfiniBand).partitionOf;
  for (const char* tray : {"r1-c01", "r1-c02", "r1-c03", "r2-c01", "r2-c02", "r2-c03"}) {
    partitionOf[tray] = "blue";
  }
  partitionOf["r1-c06"] = "lone";
  lab.world.trays["r2-c02"].fails = {"across"};
  lab.apply();
  CHECK(lab.traysThatAre(burn_in::Standing::Quarantined) == "r2-c02");
  CHECK(lab.traysThatAre(burn_in::Standing::NotAccepted) == "r1-c06");
  CHECK(says(lab.standingOf("r1-c06").reason, "a group stays inside the partition lone"));
  for (const auto& group : groupsOf(lab, "across")) {
    for (const auto& tray : group) CHECK(partitionOf[tray] == partitionOf[group.front()]);
  }
}

}  // namespace rackform::testing
