#include "providers/nvos/render_cluster.hpp"

#include <fmt/format.h>

#include "engine/contract/fabric.hpp"
#include "providers/nvos/cluster.hpp"

namespace rackform::nvos {
namespace {

/// Names need no escaping: the schemas allow no quote in one.
std::string partitionsText(const Site& site, const std::string& rack) {
  std::map<std::string, std::vector<std::string>> members;
  for (const Device* tray : site.inventory.devicesIn(rack, Role::Compute)) {
    members[nvlinkPartitionOf(site, tray->name)].push_back('"' + tray->name + '"');
  }
  std::string text = "# Each is made by actions, with the GUIDs that its trays' hosts give.\n";
  for (const auto& [name, trays] : members) {
    if (name.empty()) {
      text += fmt::format("# In no declared partition: {}\n", fmt::join(trays, ", "));
      continue;
    }
    const nvlink::Declared& declared = nvlinkFabricOf(site)->nvlink->partitions.at(name);
    text += fmt::format("\"{}\":\n", name);
    if (declared.id) text += fmt::format("  id: {}\n", *declared.id);
    text += fmt::format("  resiliency: {}\n  multicastLimit: {}\n  members: [{}]\n",
                        nameOf(declared.resiliency.value_or(nvlink::Resiliency::AdaptiveBandwidth)),
                        declared.multicastLimit.value_or(nvlink::kUsualMulticastLimit),
                        fmt::join(trays, ", "));
  }
  return text;
}

}  // namespace

std::vector<RenderedFile> renderCluster(const Site& site, const Device& device) {
  const auto* domain = nvlinkDomainOf(site, device.rack);
  if (domain == nullptr || domain->leader != device.name) return {};
  return {{device.name, "cluster.yaml", "- set:\n    cluster:\n      state: enabled\n"},
          {device.name, "fm_config",
           withTopology("# The switch's other lines are kept.\n", domain->topology)},
          {device.name, "partitions.yaml", partitionsText(site, device.rack)}};
}

}  // namespace rackform::nvos
