#include "engine/contract/topology.hpp"

#include <algorithm>

#include "cli/fabric/commands.hpp"
#include "cli/views/output.hpp"
#include "cli/workspace.hpp"
#include "engine/domain/placement/exports.hpp"

namespace rackform::cli {
namespace {

json::object topologyDocument(const Site& site, const placement::Topology& topology) {
  const auto known = [](int number) {
    return number == 0 ? json::value(nullptr) : json::value(number);
  };
  json::array nodes;
  for (const auto& tray : topology.trays) {
    json::object labels;
    for (const auto& [key, value] : placement::nodeLabels(topology, tray)) labels[key] = value;
    json::object node{{"name", tray.name},
                      {"rack", tray.rack},
                      {"nvlinkDomain", tray.domain()},
                      {"leafGroup", known(tray.leafGroup)},
                      {"pod", known(tray.pod)},
                      {"partition", textOrNull(tray.partition)}};
    node["labels"] = std::move(labels);
    nodes.emplace_back(std::move(node));
  }
  json::object document{{"site", site.name}, {"fabric", textOrNull(topology.fabric)}};
  document["nodes"] = std::move(nodes);
  return document;
}

}  // namespace

int runTopology(const Options& options) {
  const auto& format = options.listFormat;
  if (options.json == !format.empty()) {
    throw Error("give either --format slurm-tree, slurm-block or kubernetes, or --json");
  }
  const Workspace workspace(options);
  auto topology = topologyOf(workspace.site());
  const auto selected = workspace.selectedActive();
  std::erase_if(topology.trays, [&](const auto& tray) { return !selected.contains(tray.name); });
  if (topology.trays.empty()) throw Error("there is no active compute tray to list");

  if (options.json) {
    printJson(topologyDocument(workspace.site(), topology));
  } else if (format == "slurm-tree") {
    printResult(placement::slurmTree(topology));
  } else if (format == "slurm-block") {
    printResult(placement::slurmBlocks(topology));
  } else {
    printResult(placement::kubernetesNodes(topology));
  }
  return kExitSuccess;
}

}  // namespace rackform::cli
