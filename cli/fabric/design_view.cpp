#include "cli/fabric/design_view.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "cli/views/output.hpp"
#include "engine/base/text.hpp"

namespace rackform::cli {
namespace {

using fabric::Presence;
using fabric::Tier;

const char* presenceName(Presence presence) {
  constexpr std::array kNames{"room", "planned", "expected"};
  return kNames.at(static_cast<std::size_t>(presence));
}

json::value numberOrNull(std::int64_t number) {
  return number == 0 ? json::value() : json::value(number);
}

json::value addressOrNull(Ipv4 address) {
  return address == 0 ? json::value() : json::value(ipv4Text(address));
}

std::string headline(const Fabric& fabric) {
  const auto& design = fabric.design;
  std::string text = fmt::format("Fabric {}: {}, {} tiers, {}", fabric.name, nameOf(fabric.type),
                                 design.tiers, counted(std::size_t(design.rails), "rail"));
  if (design.planes > 1) text += fmt::format(" in each of {} planes", design.planes);
  if (!fabric.demand) return text + ", from the site's own plan.\n";
  return text + fmt::format(", {} at {} Gb/s.\nIt has {} of the {} that it is sized for.\n",
                            fabric.demand->model.name, fabric.demand->portGbps, fabric.racks.size(),
                            counted(std::size_t(fabric.demand->racks), "rack"));
}

}  // namespace

std::string designText(const Fabric& fabric, const fabric::Design& shown) {
  std::vector<std::vector<std::string>> rows{{"", "In service", "To install", "At capacity"}};
  const auto addRow = [&](const std::string& what, const auto& countOf) {
    if (countOf(Presence::Room) == 0) return;
    rows.push_back({what, std::to_string(countOf(Presence::Expected)),
                    std::to_string(countOf(Presence::Planned)),
                    std::to_string(countOf(Presence::Room))});
  };
  constexpr std::array kSwitches{"", "Leaves", "Spines", "Cores"};
  for (const Tier tier : {Tier::Leaf, Tier::Spine, Tier::Core}) {
    addRow(kSwitches.at(std::size_t(tier)),
           [&](Presence least) { return shown.count(tier, least); });
  }
  constexpr std::array kCables{"Cables to hosts", "Cables from leaf to spine",
                               "Cables from spine to core"};
  const bool whole = shown.cables.size() == fabric.design.cables.size();
  for (const Tier tier : {Tier::Host, Tier::Leaf, Tier::Spine}) {
    addRow(kCables.at(std::size_t(tier)), [&](Presence least) -> std::int64_t {
      if (const auto& all = fabric.demand;
          all && whole && tier == Tier::Host && least == Presence::Room) {
        return std::int64_t{all->racks} * all->hostsPerRack * all->rails * all->planes;
      }
      return std::ranges::count_if(shown.cables, [&](const fabric::Cable& cable) {
        return shown.nodeAt(cable.lower).tier == tier && shown.presenceOf(cable) >= least;
      });
    });
  }
  return headline(fabric) + "\n" + table(rows, "  ");
}

json::object designJson(const Fabric& fabric, const fabric::Design& shown) {
  const auto& demand = fabric.demand;
  json::array switches;
  for (const auto& node : shown.nodes) {
    if (!node.isSwitch()) continue;
    switches.emplace_back(
        json::object{{"name", node.name},
                     {"tier", nameOf(node.tier)},
                     {"presence", presenceName(node.presence)},
                     {"ports", numberOrNull(demand ? demand->model.ports(demand->portGbps) : 0)},
                     {"rail", numberOrNull(node.rail)},
                     {"plane", numberOrNull(node.plane)},
                     {"leafGroup", numberOrNull(node.leafGroup)},
                     {"pod", numberOrNull(node.pod)},
                     {"loopback", addressOrNull(node.loopback)},
                     {"asn", numberOrNull(node.asn)}});
  }
  json::array cables;
  for (const auto& cable : shown.cables) {
    const auto endJson = [&](const fabric::End& end, Ipv4 offset) {
      json::object object{{"device", shown.nodeAt(end).name}, {"port", end.port}};
      if (cable.hostAddress != 0) object["address"] = ipv4Text(cable.hostAddress + offset) + "/31";
      return object;
    };
    cables.emplace_back(json::object{{"from", endJson(cable.lower, 0)},
                                     {"to", endJson(cable.upper, 1)},
                                     {"gbps", numberOrNull(cable.gbps)},
                                     {"rail", numberOrNull(cable.rail)},
                                     {"plane", numberOrNull(cable.plane)},
                                     {"presence", presenceName(shown.presenceOf(cable))}});
  }
  json::object object{{"name", fabric.name},
                      {"type", nameOf(fabric.type)},
                      {"switch", textOrNull(demand ? demand->model.name : "")},
                      {"capacity", numberOrNull(demand ? demand->racks : 0)},
                      {"tiers", shown.tiers},
                      {"rails", shown.rails},
                      {"planes", shown.planes}};
  object["switches"] = std::move(switches);
  object["cables"] = std::move(cables);
  return object;
}

}  // namespace rackform::cli
