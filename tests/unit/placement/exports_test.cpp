#include "engine/domain/placement/exports.hpp"

#include "engine/base/text.hpp"
#include "tests/unit/placement/hall.hpp"

namespace rackform::testing {
namespace {

std::string withoutComments(const std::string& text) {
  auto lines = split(text, '\n');
  std::erase_if(lines, [](const auto& line) { return line.empty() || line.starts_with('#'); });
  return joined(lines, "\n");
}

placement::Topology railsOf(int racks, const std::string& model, int capacity) {
  return topologyOf(hallOf(
      racks, fmt::format("{{type: infiniband, switch: {}, capacity: {}}}", model, capacity)));
}

}  // namespace

TEST_CASE("Slurm's tree has leaf groups, pods and cores") {
  CHECK(withoutComments(slurmTree(railsOf(5, "q3400", 8))) ==
        "SwitchName=group-01 Nodes=r001-c[01-18],r002-c[01-18],r003-c[01-18],r004-c[01-18]\n"
        "SwitchName=group-02 Nodes=r005-c[01-18]\n"
        "SwitchName=pod-01 Switches=group-[01-02]");
  CHECK(slurmTree(railsOf(10, "qm9700", 16))
            .ends_with("SwitchName=pod-01 Switches=group-[01-08]\n"
                       "SwitchName=pod-02 Switches=group-[09-10]\n"
                       "SwitchName=core Switches=pod-[01-02]\n"));
}

TEST_CASE("nothing in Slurm's tree joins two partitions") {
  auto topology = railsOf(2, "qm9700", 2);
  for (auto& tray : topology.trays) tray.partition = tray.name.ends_with("18") ? "blue" : "";
  CHECK(withoutComments(slurmTree(topology)) ==
        "SwitchName=group-01 Nodes=r001-c[01-17]\n"
        "SwitchName=blue-group-01 Nodes=r001-c18\n"
        "SwitchName=group-02 Nodes=r002-c[01-17]\n"
        "SwitchName=blue-group-02 Nodes=r002-c18\n"
        "SwitchName=pod-01 Switches=group-[01-02]\n"
        "SwitchName=blue-pod-01 Switches=blue-group-[01-02]");
}

TEST_CASE("without a fabric, each file says so and has the NVLink domains") {
  const auto files = topologyFilesOf(hallOf(2, ""));
  REQUIRE(files.size() == 3);
  for (const auto& [name, text] : files) CHECK(text.find("no scale-out Fabric") != text.npos);
  CHECK(files.at("slurm-tree.conf").ends_with("SwitchName=root Switches=nvl-r001,nvl-r002\n"));
  CHECK(withoutComments(files.at("slurm-block.conf")) ==
        "BlockName=r001 Nodes=r001-c[01-18]\nBlockName=r002 Nodes=r002-c[01-18]\nBlockSizes=18");
}

TEST_CASE("block sizes double up to leaf groups and pods only where the blocks fall so") {
  CHECK(slurmBlocks(railsOf(6, "q3400", 8)).ends_with("BlockSizes=18,72\n"));
  auto topology = railsOf(10, "qm9700", 16);
  CHECK(slurmBlocks(topology).ends_with("BlockSizes=18,144\n"));
  topology.trays.front().active = false;
  CHECK(slurmBlocks(topology).ends_with("BlockSizes=17,136\n"));

  for (auto& tray : topology.trays) tray.active = tray.rack != "r003";
  CHECK(slurmBlocks(topology).ends_with("BlockSizes=18\n"));
  topology.trays[0].nvlinkPartition = topology.trays[1].nvlinkPartition = "a";
  CHECK(
      withoutComments(slurmBlocks(topology))
          .starts_with("BlockName=r001.a Nodes=r001-c[01-02]\nBlockName=r001 Nodes=r001-c[03-18]"));
}

TEST_CASE("label values stay valid and distinct, whatever the names") {
  const placement::Topology topology{.fabric = "compute", .tiers = 3};
  placement::Tray tray{.name = "a", .rack = "r1", .leafGroup = 3, .pod = 1};
  CHECK(nodeLabels(topology, tray) ==
        std::map<std::string, std::string>{{"accelerator.topograph.run/domain", "r1"},
                                           {"fabric.topograph.run/tier-0", "group-03"},
                                           {"fabric.topograph.run/tier-1", "pod-01"},
                                           {"fabric.topograph.run/tier-2", "core"}});
  std::set<std::string> values;
  for (const auto& name :
       {std::string(62, 'x') + "a", std::string(62, 'x') + "b", std::string("_a_")}) {
    tray.partition = tray.nvlinkPartition = name;
    for (const auto& [key, value] : nodeLabels(topology, tray)) {
      CHECK(value.size() <= 63);
      CHECK((value.front() != '_' && value.back() != '_'));
      CHECK(values.insert(value).second);
    }
  }
}

}  // namespace rackform::testing
