#include "engine/plan/supply.hpp"

#include <algorithm>

namespace rackform {
namespace {

std::vector<const Device*> managedShelves(const std::string& rack, const Site& site) {
  auto shelves = site.inventory.devicesIn(rack, Role::PowerShelf);
  std::erase_if(shelves, [&](const Device* one) { return declaredPower(*one, site) != Power::On; });
  return shelves;
}

}  // namespace

bool isSupplier(const Device& device) {
  return device.role == Role::PowerShelf || device.role == Role::Cooling;
}

bool isOnBusBar(const Device& device) {
  return device.role == Role::Compute || device.role == Role::Switch || device.role == Role::Dpu;
}

std::vector<const Device*> shelvesOf(const Device& device, const Site& site) {
  auto shelves = managedShelves(device.rack, site);
  std::erase_if(shelves, [](const Device* one) { return one->lifecycle != Lifecycle::Active; });
  return shelves;
}

std::vector<Need> suppliesOf(const Device& device, const Site& site) {
  std::vector<Need> needs;
  const Rack* rack = site.inventory.findRack(device.rack);
  if (rack == nullptr) return needs;
  if (!rack->cooling.empty()) needs.push_back({rack->cooling, 1, true});
  const auto shelves = managedShelves(device.rack, site);
  if (!isOnBusBar(device) || shelves.empty()) return needs;
  Need& power = needs.emplace_back(Need{.supply = true});
  power.devices.reserve(shelves.size());
  for (const Device* shelf : shelves) power.devices.push_back(shelf->name);
  power.minimum = rack->minimumShelves > 0
                      ? std::min(static_cast<std::size_t>(rack->minimumShelves), shelves.size())
                      : (shelves.size() + 1) / 2;
  return needs;
}

const Device* addressServiceOf(const Device& device, const Site& site) {
  if (!site.network.dhcp || (device.bmcMac.empty() && device.hostMac.empty())) return nullptr;
  return site.inventory.find(site.network.dhcp->device);
}

std::optional<Power> declaredPower(const Device& device, const Site& site) {
  const auto machine = site.machines.find(device.name);
  return machine == site.machines.end() ? std::nullopt : machine->second.power;
}

}  // namespace rackform
