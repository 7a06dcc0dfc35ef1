#include "engine/kinds/burn_in_network.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "engine/base/text.hpp"
#include "engine/contract/fabric.hpp"

namespace rackform::kinds {
namespace {

struct DesignedNetwork : Network {
  std::vector<std::string> likelyPorts;  // A default for `ports`, which a site may overrule.
};

/// What all the trays on a fabric have alike. The rest is left empty or 0.
DesignedNetwork designedNetwork(const Fabric& scaleOut) {
  const fabric::Design& design = scaleOut.design;
  std::map<int, std::vector<const fabric::Cable*>> byTray;
  std::set<int> rates;
  for (const auto& cable : design.cables) {
    const auto& host = design.nodeAt(cable.lower);
    if (host.isSwitch() || host.rack.empty()) continue;
    byTray[cable.lower.node].push_back(&cable);
    rates.insert(cable.gbps);
  }
  std::set<std::size_t> counts;
  std::set<std::vector<std::string>> lists;
  for (auto& [tray, cables] : byTray) {
    std::ranges::stable_sort(cables, {},
                             [](auto* one) { return std::pair(one->plane, one->rail); });
    std::vector<std::string> names;
    names.reserve(cables.size());
    for (const auto* cable : cables) names.push_back(cable->lower.port);
    counts.insert(names.size());
    lists.insert(std::move(names));
  }
  DesignedNetwork network;
  network.fabric = nameOf(scaleOut.type);
  if (rates.size() == 1) network.portGbps = *rates.begin();
  if (counts.size() == 1) network.portsPerTray = static_cast<int>(*counts.begin());
  // Spectrum-X names interfaces, and a site's own plan may have the labels on the trays.
  const auto isDevice = [&](const std::string& port) {
    return port.starts_with("mlx5_") ||
           (scaleOut.demand && scaleOut.type == Fabric::Type::InfiniBand);
  };
  if (lists.size() != 1) return network;
  const auto& names = *lists.begin();
  if (std::ranges::all_of(names, isDevice)) network.ports = network.likelyPorts = names;
  // What gives an interface the name eth_p0_r0 calls its device roce_p0_r0.
  if (std::ranges::all_of(names, [](const auto& name) { return name.starts_with("eth_p"); })) {
    for (const auto& name : names) network.likelyPorts.push_back("roce" + name.substr(3));
  }
  return network;
}

/// Fills in what `network`, as it was written in `node`, leaves out.
void adoptFabric(Network& network, const Node& node, const Fabric& scaleOut,
                 config::Diagnostics& errors) {
  const DesignedNetwork designed = designedNetwork(scaleOut);
  const auto refuse = [&](const char* key, const std::string& has) {
    errors.add(node[key],
               fmt::format("this contradicts the Fabric {} at {}, which {}; leave '{}' out",
                           config::inQuotes(scaleOut.name), scaleOut.origin.text(), has, key));
  };
  if (node["fabric"].isScalar() && network.fabric != designed.fabric) {
    refuse("fabric", "is of type " + designed.fabric);
  }
  if (!network.ports.empty() && !designed.ports.empty() &&
      !std::ranges::is_permutation(network.ports, designed.ports)) {
    refuse("ports", "cables " + joined(designed.ports, ", "));
  } else if (network.portsPerTray != 0 && designed.portsPerTray != 0 &&
             network.portsPerTray != designed.portsPerTray) {
    refuse(node["portsPerTray"].isAbsent() ? "ports" : "portsPerTray",
           "gives a tray " + counted(std::size_t(designed.portsPerTray), "port"));
  }
  if (network.portGbps != 0 && designed.portGbps != 0 && network.portGbps != designed.portGbps) {
    refuse("portGbps", fmt::format("runs at {:g} Gb/s", designed.portGbps));
  }
  network.fabric = designed.fabric;
  if (network.ports.empty()) network.ports = designed.likelyPorts;
  if (network.portsPerTray == 0) network.portsPerTray = designed.portsPerTray;
  if (network.portGbps == 0) network.portGbps = designed.portGbps;
}

}  // namespace

Network burnInNetworkOf(const Node& spec, Lowering& lowering) {
  auto& errors = lowering.errors;
  const Node& node = spec["network"];
  Network network{.fabric = textOf(node["fabric"], "infiniband"), .ports = textsOf(node["ports"])};
  const auto listed = static_cast<int>(node["ports"].items.size());
  network.portsPerTray = integerOf(node["portsPerTray"]).value_or(listed);
  network.portGbps = positiveNumber(node, "portGbps", errors).value_or(0);
  if (network.fabric == "none") {
    refuseIdle(node, {"ports", "portsPerTray", "portGbps"}, "with no fabric", errors);
  } else if (listed != 0 && network.portsPerTray != listed) {
    errors.add(node["portsPerTray"], "'portsPerTray' is " + std::to_string(network.portsPerTray) +
                                         ", but 'ports' lists " + std::to_string(listed));
  }
  if (const Fabric* scaleOut = scaleOutFabricOf(lowering.site)) {
    adoptFabric(network, node, *scaleOut, errors);
  }

  lowering.checkReference(spec["ncclProfile"], "NcclProfile", lowering.ncclProfiles);
  const auto profile = lowering.ncclProfiles.find(textOf(spec["ncclProfile"], network.fabric));
  if (profile != lowering.ncclProfiles.end()) {
    mergeEnvironment(network.environment, *profile->second);
  }
  mergeEnvironment(network.environment, spec["nccl"]);
  return network;
}

}  // namespace rackform::kinds
