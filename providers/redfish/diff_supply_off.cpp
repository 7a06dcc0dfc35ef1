#include "providers/redfish/diff_supply_off.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "engine/base/names.hpp"
#include "engine/base/text.hpp"
#include "providers/redfish/shelf_turns.hpp"

namespace rackform::redfish {
namespace {

/// The units of this one's kind that the rack is left with, and how many of them it takes.
Need standInsFor(const Device& unit, const Rack& rack, const Site& site) {
  if (unit.role == Role::PowerShelf) {
    const auto active = std::ranges::count(site.inventory.devicesIn(rack.name, Role::PowerShelf),
                                           Lifecycle::Active, &Device::lifecycle);
    return {shelvesMeantToSupply(site, rack),
            static_cast<std::size_t>(fewestShelves(rack, static_cast<std::size_t>(active))), true};
  }
  Need need{rack.cooling, 1, true};
  std::erase_if(need.devices, [&](const std::string& name) {
    return site.inventory.at(name).lifecycle != Lifecycle::Active ||
           site.machines.at(name).power == Power::Off;
  });
  return need;
}

}  // namespace

std::vector<Need> needsOfSwitchingOff(Differ& differ) {
  const Device& unit = differ.device;
  const Site& site = differ.site;
  std::vector<Need> needs;
  std::vector<std::string> stopping;
  for (const Rack& rack : site.inventory.racks()) {
    if (rack.name != unit.rack && std::ranges::count(rack.cooling, unit.name) == 0) continue;
    std::vector<std::string> staying;
    for (const Role role : {Role::Compute, Role::Switch}) {
      for (const Device* tray : site.inventory.devicesIn(rack.name, role)) {
        if (tray->lifecycle != Lifecycle::Active) continue;
        (site.machines.at(tray->name).power == Power::Off ? stopping : staying)
            .push_back(tray->name);
      }
    }
    // One that has not been read may be off already, and is judged when it has been.
    if (staying.empty() || differ.state.assumed) continue;
    Need others = standInsFor(unit, rack, site);
    if (others.devices.size() >= others.minimum) {
      needs.push_back(std::move(others));
      continue;
    }
    differ.block(
        fmt::format("switching it off would leave {} with {}; declare them `power: Off` too, or "
                    "use `power off`",
                    joined(foldNames(staying), ","),
                    unit.role == Role::Cooling ? "no cooling" : "too few shelves"));
  }
  if (!stopping.empty()) needs.push_back({std::move(stopping)});
  return needs;
}

}  // namespace rackform::redfish
