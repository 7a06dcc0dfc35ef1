#include "engine/contract/topology.hpp"

#include <algorithm>

#include "engine/contract/fabric.hpp"
#include "engine/contract/fabric_infiniband.hpp"
#include "engine/contract/site.hpp"
#include "engine/domain/placement/exports.hpp"

namespace rackform {
namespace {

std::string partitionOn(const Fabric* fabric, const std::string& host) {
  if (fabric == nullptr) return {};
  const auto found = fabric->partitionOf.find(host);
  return found == fabric->partitionOf.end() ? "" : found->second;
}

bool cutsOffOthers(const Fabric& fabric) {
  return fabric.infiniBand && fabric.infiniBand->defaultMembership == Membership::Limited;
}

}  // namespace

placement::Topology topologyOf(const Site& site) {
  const Fabric* scaleOut = scaleOutFabricOf(site);
  const Fabric* nvlink = nvlinkFabricOf(site);
  placement::Topology topology;
  std::map<std::string_view, const fabric::Node*> cabled;
  if (scaleOut != nullptr) {
    topology = {.fabric = scaleOut->name, .tiers = scaleOut->design.tiers};
    for (const auto& node : scaleOut->design.nodes) {
      if (!node.isSwitch()) cabled.emplace(node.name, &node);
    }
  }
  for (const Device& device : site.inventory.devices()) {
    if (device.role != Role::Compute) continue;
    placement::Tray tray{.name = device.name,
                         .rack = device.scope(),
                         .gpus = device.gpus,
                         .gpuModel = device.gpuModel,
                         .active = device.lifecycle == Lifecycle::Active,
                         .nvlinkPartition = partitionOn(nvlink, device.name),
                         .partition = partitionOn(scaleOut, device.name)};
    if (const auto node = cabled.find(device.name); node != cabled.end()) {
      tray.leafGroup = node->second->leafGroup;
      tray.pod = std::max(node->second->pod, 1);
      tray.cutOff = tray.partition.empty() && cutsOffOthers(*scaleOut);
    }
    topology.trays.push_back(std::move(tray));
  }
  placement::sortByLocality(topology.trays);
  return topology;
}

std::map<std::string, std::string> topologyFilesOf(const Site& site) {
  const auto topology = topologyOf(site);
  if (std::ranges::none_of(topology.trays, &placement::Tray::active)) return {};
  return {{"slurm-tree.conf", placement::slurmTree(topology)},
          {"slurm-block.conf", placement::slurmBlocks(topology)},
          {"kubernetes-nodes.yaml", placement::kubernetesNodes(topology)}};
}

}  // namespace rackform
