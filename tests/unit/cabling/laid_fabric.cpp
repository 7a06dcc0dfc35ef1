#include "tests/unit/cabling/laid_fabric.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <stdexcept>

namespace rackform::testing {
namespace {

cabling::Guid laidGuid(const cabling::NamedPort& port) {
  return std::hash<std::string>()(port.node + '/' + port.port);
}

}  // namespace

fabric::Design generatedFabric(const FabricSize& size) {
  const bool ethernet = size.medium == fabric::Medium::Ethernet;
  fabric::Request request{.demand = {.model = {"test", size.medium, size.radix / 2, 800, {400}},
                                     .portGbps = 400,
                                     .racks = size.racks,
                                     .hostsPerRack = size.hosts,
                                     .rails = size.rails,
                                     .planes = size.planes,
                                     .tiers = size.tiers}};
  for (int rack = 0; rack < size.racks; ++rack) {
    auto& added = request.racks.emplace_back(fabric::RackHosts{
        fmt::format("r{}", rack + 1), rack, rack < size.racks - size.plannedRacks, {}});
    for (int host = 0; host < size.hosts; ++host) {
      added.hosts.push_back({fmt::format("{}-c{}", added.name, host + 1), host});
    }
  }
  for (int port = 0; port < size.rails * size.planes; ++port) {
    request.hostPorts.push_back(
        ethernet ? fmt::format("eth_p{}_r{}", port / size.rails, port % size.rails)
                 : fmt::format("mlx5_{}", port));
  }
  return fabric::generate(request);
}

LaidFabric::LaidFabric(const fabric::Design& design) : design_(design) {
  for (const auto& node : design.nodes) {
    if (node.isSwitch()) switches.insert(node.name);
  }
  for (const auto& cable : design.cables) {
    links.push_back({{design.nodeAt(cable.lower).name, cable.lower.port},
                     {design.nodeAt(cable.upper).name, cable.upper.port},
                     design.presenceOf(cable) == fabric::Presence::Expected ? 400.0 : 0});
  }
}

LaidFabric::Link& LaidFabric::linkAt(const cabling::NamedPort& port) {
  for (auto& link : links) {
    if (link.lower == port || link.upper == port) return link;
  }
  throw std::logic_error("no cable in " + port.node + " " + port.port);
}

void LaidFabric::exchange(const cabling::NamedPort& one, const cabling::NamedPort& other) {
  for (auto& link : links) {
    for (auto* end : {&link.lower, &link.upper}) {
      if (*end == one || *end == other) *end = *end == one ? other : one;
    }
  }
}

void LaidFabric::powerOff(const std::string& node) {
  for (auto& link : links) {
    if (link.lower.node == node || link.upper.node == node) link.gbps = 0;
  }
}

cabling::Seen LaidFabric::seen(const std::vector<std::string>& asked) const {
  using Kind = cabling::SeenNode::Kind;
  const bool infiniBand = design_.medium == fabric::Medium::InfiniBand;
  cabling::Seen seen{.medium = design_.medium, .asked = asked};
  std::map<cabling::NamedPort, int> numbers;
  const auto endOf = [&](const cabling::NamedPort& port) {
    const bool isSwitch = switches.contains(port.node);
    const cabling::NamedPort unit{port.node, isSwitch ? "" : port.port};
    const auto [number, fresh] = numbers.try_emplace(unit, std::ssize(seen.nodes));
    const cabling::Guid guid = infiniBand ? laidGuid(unit) : 0;
    if (fresh) {
      const auto name = aliases.contains(port.node) ? aliases.at(port.node) : port.node;
      seen.nodes.push_back({isSwitch ? Kind::Switch : Kind::Adapter, guid,
                            name.empty() || isSwitch ? name : name + " " + port.port, name,
                            name.empty() ? "" : unit.port});
    }
    return cabling::SeenEnd{number->second, infiniBand && !isSwitch ? "1" : port.port,
                            isSwitch ? 0 : guid};
  };
  const auto isAsked = [&](const auto& end) { return std::ranges::count(asked, end.node) != 0; };
  for (const auto& [lower, upper, gbps] : links) {
    if (gbps == 0 || !(asked.empty() || isAsked(lower) || isAsked(upper))) continue;
    seen.links.push_back({endOf(upper), endOf(lower), gbps});
  }
  return seen;
}

cabling::Identities LaidFabric::identities() const {
  cabling::Identities known;
  for (const auto& cable : design_.cables) {
    const cabling::NamedPort port{design_.nodeAt(cable.lower).name, cable.lower.port};
    if (!switches.contains(port.node)) known.byGuid[laidGuid(port)] = port;
  }
  return known;
}

}  // namespace rackform::testing
