#include "cli/simulated_fabrics.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>
#include <set>
#include <tuple>

#include "engine/base/names.hpp"
#include "engine/contract/fabric.hpp"
#include "engine/contract/fabric_infiniband.hpp"
#include "engine/contract/fabric_nvlink.hpp"

namespace rackform::cli {
namespace {

/// For the cables whose speed a site's own plan leaves out.
int usualCableGbps(const sim::Description& description) {
  if (description.network.portGbps > 0) return static_cast<int>(description.network.portGbps);
  const bool gb300 =
      std::ranges::any_of(description.devices, sim::isGb300, &sim::DeviceDescription::hardware);
  return gb300 ? 800 : 400;
}

sim::FabricDescription describeFabric(const Fabric& declared, int usualGbps) {
  using rackform::fabric::Presence;
  const auto& design = declared.design;
  sim::FabricDescription described{
      .name = declared.name,
      .ethernet = declared.type != Fabric::Type::InfiniBand,
      .scaleOut = declared.isScaleOut(),
      .switchPorts = declared.demand ? declared.demand->model.ports(declared.demand->portGbps) : 0};
  for (const auto& node : design.nodes) {
    if (!node.isSwitch() || node.presence != Presence::Expected) continue;
    described.switches.push_back({node.name, node.tier == rackform::fabric::Tier::Leaf});
  }
  constexpr int kFewestSwitchPorts = 64;
  constexpr long kHighestPort = 254;  // That InfiniBand can number.
  if (!declared.demand) described.switchPorts = kFewestSwitchPorts;
  auto cables = design.cables;
  // A host's nth cable is its nth rail, in whatever order a site's own plan has them.
  std::ranges::stable_sort(cables, {}, [&](const rackform::fabric::Cable& cable) {
    const bool uplink = design.nodeAt(cable.lower).isSwitch();
    return uplink ? std::tuple(1, 0, 0, 0)
                  : std::tuple(0, cable.lower.node, cable.plane, cable.rail);
  });
  for (const auto& cable : cables) {
    if (design.presenceOf(cable) != Presence::Expected) continue;
    described.cables.push_back({design.nodeAt(cable.lower).name, cable.lower.port,
                                design.nodeAt(cable.upper).name, cable.upper.port,
                                cable.gbps > 0 ? cable.gbps : usualGbps});
    for (const auto* end : {&cable.lower, &cable.upper}) {
      if (!design.nodeAt(*end).isSwitch()) continue;
      const auto number = std::min(std::strtol(end->port.c_str(), nullptr, 10), kHighestPort);
      described.switchPorts = std::max(described.switchPorts, static_cast<int>(number));
    }
  }
  return described;
}

/// InfiniBand switches are in no inventory, so the design is asked first.
std::vector<std::string> nodesSelectedBy(const std::string& selector, const Site& site,
                                         const std::vector<std::string>& switches) {
  std::vector<std::string> selected;
  std::string rest;
  for (const auto& term : splitPatterns(selector)) {
    const std::size_t before = selected.size();
    for (const auto& glob : expandRanges(term)) {
      std::ranges::copy_if(switches, std::back_inserter(selected),
                           [&](const std::string& name) { return globMatches(glob, name); });
    }
    if (selected.size() == before) rest += (rest.empty() ? "" : ",") + term;
  }
  if (rest.empty() && !selected.empty()) return selected;
  try {
    for (const Device* device : site.inventory.select({rest}, {})) selected.push_back(device->name);
  } catch (const Error&) {
    const auto guess = nearest(rest, switches);
    if (!guess) throw;
    throw Error(fmt::format("'{}' matches no device or switch that is in use; did you mean '{}'?",
                            rest, *guess));
  }
  return selected;
}

}  // namespace

void describeFabrics(sim::Description& description, const Site& site) {
  std::map<std::string_view, const std::string*> fabricOf;
  for (const auto& [name, declared] : site.fabrics) {
    if (declared->type == Fabric::Type::Nvlink) continue;
    description.fabrics.push_back(describeFabric(*declared, usualCableGbps(description)));
    if (declared->isScaleOut()) description.network.ethernet = description.fabrics.back().ethernet;
    for (const auto& device : declared->devices) fabricOf[device] = &name;
  }
  for (auto& device : description.devices) {
    if ((device.switchOs || sim::isComputeTray(device.hardware)) &&
        nvlinkDomainOf(site, device.rack) != nullptr) {
      device.fabric = nvlinkFabricOf(site)->name;
    }
    const auto found = fabricOf.find(device.name);
    if (found == fabricOf.end()) continue;
    device.fabric = *found->second;
    const auto& subnet = site.fabrics.at(device.fabric)->infiniBand;
    device.limitedByDefault = subnet && subnet->defaultMembership == Membership::Limited;
  }
}

void addCableFault(sim::Description& description, const Site& site, const std::string& fault,
                   const std::string& target) {
  if (description.fabrics.empty()) {
    throw Error("fault " + fault + ": the site declares no Fabric that has cables");
  }
  std::vector<std::string> switches;
  std::set<std::string_view> cabled;
  for (const auto& described : description.fabrics) {
    for (const auto& one : described.switches) switches.push_back(one.name);
    for (const auto& cable : described.cables) cabled.insert({cable.lower, cable.upper});
  }
  const auto slash = target.find('/', target.rfind('=') + 1);  // A label's key may hold one.
  const std::string selector = target.substr(0, slash);
  auto nodes = nodesSelectedBy(selector, site, switches);
  std::erase_if(nodes, [&](const std::string& node) { return !cabled.contains(node); });
  if (nodes.empty()) {
    throw Error(fmt::format("fault {}: '{}' has no cable in any Fabric", fault, selector));
  }
  for (const auto& node : nodes) {
    description.faults.push_back({fault, node + target.substr(selector.size())});
  }
}

}  // namespace rackform::cli
