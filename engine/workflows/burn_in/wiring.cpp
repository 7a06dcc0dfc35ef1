#include "engine/workflows/burn_in/wiring.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "engine/base/names.hpp"
#include "engine/base/text.hpp"
#include "engine/contract/fabric.hpp"
#include "engine/contract/topology.hpp"

namespace rackform::burn_in {
namespace {

constexpr std::string_view kLeafGroup = "leaf group ";

std::string leafGroupName(int number) {
  return fmt::format("{}{}", kLeafGroup, number);
}

/// The RDMA device at a cable's host end. Where the design names interfaces instead, the declared
/// devices are in the order of the planes and rails. Empty if it is not known.
std::string deviceAt(const fabric::Cable& cable, const fabric::Design& design,
                     const std::vector<std::string>& ports) {
  if (std::ranges::count(ports, cable.lower.port) > 0) return cable.lower.port;
  if (cable.rail == 0 || std::ssize(ports) != design.rails * design.planes) return {};
  return ports.at(std::size_t((std::max(cable.plane, 1) - 1) * design.rails + cable.rail - 1));
}

}  // namespace

Wiring::Wiring(const Site& site) : topology_(topologyOf(site)) {
  for (const auto& tray : topology_.trays) positions_.emplace(tray.name, positions_.size());
  if (const Fabric* scaleOut = scaleOutFabricOf(site)) {
    addLinks(*scaleOut, site.burnIn.network.ports);
  }
}

void Wiring::addLinks(const Fabric& scaleOut, const std::vector<std::string>& ports) {
  const fabric::Design& design = scaleOut.design;
  for (const auto& cable : design.cables) {
    const auto& host = design.nodeAt(cable.lower);
    if (host.isSwitch() || !positions_.contains(host.name)) continue;
    const auto& leaf = design.nodeAt(cable.upper).name;
    leavesOf_[leafGroupName(host.leafGroup)].insert(leaf);
    const auto device = deviceAt(cable, design, ports);
    if (device.empty()) continue;
    Link link{cable.upper.port, {leaf}};
    if (cable.rail != 0) {
      auto rail = fmt::format("rail {}", cable.rail);
      if (design.planes > 1) rail += fmt::format(" of plane {}", cable.plane);
      if (design.tiers > 2) link.path.push_back(fmt::format("{} in pod {}", rail, host.pod));
      link.path.push_back(std::move(rail));
    }
    for (const auto& part : link.path) {
      auto& leaves = leavesOf_[part];
      if (host.presence == fabric::Presence::Expected) leaves.insert(leaf);
    }
    links_[host.name][device] = std::move(link);
  }
}

const placement::Tray& Wiring::trayNamed(const std::string& name) const {
  static const placement::Tray kUnknown;
  const auto found = positions_.find(name);
  return found == positions_.end() ? kUnknown : topology_.trays[found->second];
}

std::string Wiring::partitionOf(const std::string& tray, Scope scope) const {
  const placement::Tray& own = trayNamed(tray);
  if (scope == Scope::Tray) return {};
  if (scope == Scope::Rack) {
    return own.nvlinkPartition.empty() ? "" : "the NVLink partition " + own.nvlinkPartition;
  }
  if (topology_.isOffFabric(own)) return "the racks outside the fabric " + topology_.fabric;
  return own.partition.empty() ? "" : "the partition " + own.partition;
}

bool Wiring::isCutOff(const std::string& tray, Scope scope) const {
  return scope >= Scope::Fabric && trayNamed(tray).cutOff;
}

void Wiring::sortForRanks(Trays& trays) const {
  std::ranges::stable_sort(trays, {}, [&](const Device* tray) {
    const auto found = positions_.find(tray->name);
    return found == positions_.end() ? 0 : found->second;
  });
}

void Wiring::describe(std::vector<isolation::Node>& nodes, const SuiteStage& stage) const {
  const bool acrossRacks = stage.scope >= Scope::Fabric;
  if (!acrossRacks && stage.check != Check::Ibstat) return;
  std::map<int, std::set<std::string>> racksByGroup;
  for (const auto& node : nodes) racksByGroup[trayNamed(node.name).leafGroup].insert(node.rack);
  for (auto& node : nodes) {
    const placement::Tray& tray = trayNamed(node.name);
    if (acrossRacks && racksByGroup.size() > 1) {
      node.zone = leafGroupName(tray.leafGroup);
    } else if (stage.scope == Scope::Site && !tray.nvlinkPartition.empty()) {
      node.zone = tray.domain();
    }
    if (tray.leafGroup == 0) continue;
    // A site's test also loads the rack itself, which is then the likelier cause of the two.
    if (stage.scope != Scope::Site || racksByGroup[tray.leafGroup].size() > 1) {
      node.domains.push_back(leafGroupName(tray.leafGroup));
    }
    const auto links = links_.find(node.name);
    if (links == links_.end()) continue;
    for (const auto& [port, link] : links->second) {
      // A port's own state tells of nothing beyond its leaf.
      node.paths[port] = acrossRacks ? link.path : std::vector{link.path.front()};
    }
  }
}

std::string Wiring::actionFor(const std::string& part, Scope scope) const {
  const auto found = leavesOf_.find(part);
  if (found == leavesOf_.end()) return {};
  const auto leaves =
      printable(joined(foldNames({found->second.begin(), found->second.end()}), ","), 200);
  if (scope < Scope::Fabric) return "check the power and the ports of " + leaves;
  if (found->second.contains(part) || part.starts_with(kLeafGroup)) {
    return fmt::format("check the uplinks and the port counters of {}", leaves);
  }
  return fmt::format(
      "check the uplinks of {}, the spines above them, and that port's settings on the hosts",
      leaves);
}

std::string Wiring::cableOf(const std::string& tray, const std::string& port) const {
  const auto links = links_.find(tray);
  if (links == links_.end() || !links->second.contains(port)) return {};
  const Link& link = links->second.at(port);
  return fmt::format("{} goes to port {} of {}", port, link.leafPort, link.path.front());
}

}  // namespace rackform::burn_in
