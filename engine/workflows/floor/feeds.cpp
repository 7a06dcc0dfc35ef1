#include "engine/workflows/floor/feeds.hpp"

#include <algorithm>
#include <set>

#include "engine/base/names.hpp"
#include "engine/base/text.hpp"

namespace rackform::floor {

Names namesOf(const Devices& devices) {
  Names names;
  names.reserve(devices.size());
  for (const Device* device : devices) names.push_back(device->name);
  return names;
}

std::string foldedNames(const Devices& devices) {
  return joined(foldNames(namesOf(devices)), ",");
}

bool includes(const Devices& devices, const Device* device) {
  return std::ranges::find(devices, device) != devices.end();
}

Devices activeIn(const Rack& rack, std::initializer_list<Role> roles, const Inventory& inventory) {
  Devices active;
  for (const Role role : roles) {
    std::ranges::copy_if(inventory.devicesIn(rack.name, role), std::back_inserter(active),
                         [](const Device* one) { return one->lifecycle == Lifecycle::Active; });
  }
  return active;
}

Supply shelvesOf(const Rack& rack, const Inventory& inventory) {
  Devices shelves = activeIn(rack, {Role::PowerShelf}, inventory);
  const std::size_t wanted =
      rack.minimumShelves > 0 ? static_cast<std::size_t>(rack.minimumShelves)
                              : (inventory.devicesIn(rack.name, Role::PowerShelf).size() + 1) / 2;
  const auto minimum = std::min(wanted, shelves.size());
  return {std::move(shelves), minimum};
}

Supply coolingOf(const Rack& rack, const Inventory& inventory) {
  Supply cooling;
  for (const auto& name : rack.cooling) {
    const Device& unit = inventory.at(name);
    if (unit.lifecycle == Lifecycle::Active) cooling.sources.push_back(&unit);
  }
  cooling.minimum = cooling.sources.empty() ? 0 : 1;
  return cooling;
}

Devices dpusOf(const Device& tray, const Inventory& inventory) {
  const Rack* rack = inventory.findRack(tray.rack);
  if (rack == nullptr) return {};
  Devices dpus = activeIn(*rack, {Role::Dpu}, inventory);
  std::erase_if(dpus, [&](const Device* dpu) { return dpu->parent != tray.name; });
  return dpus;
}

int slotOf(const Device& device, const Inventory& inventory) {
  const Device* tray = inventory.find(device.parent);
  return tray == nullptr ? device.slot : tray->slot;
}

std::vector<const Rack*> racksOf(const Devices& devices, const Inventory& inventory) {
  std::set<std::string> scopes;
  for (const Device* device : devices) scopes.insert(device->scope());
  const auto among = [&](const std::string& name) { return scopes.contains(name); };
  std::vector<const Rack*> racks;
  for (const auto& rack : inventory.racks()) {
    if (among(rack.name) || std::ranges::any_of(rack.cooling, among)) racks.push_back(&rack);
  }
  return racks;
}

Devices withSurroundings(const Devices& devices, const Inventory& inventory) {
  std::set<const Device*> all(devices.begin(), devices.end());
  const auto add = [&](const Devices& more) { all.insert(more.begin(), more.end()); };
  Devices feeders;
  for (const Device* device : devices) {
    add(dpusOf(*device, inventory));
    const Role role = device->role;
    if (role == Role::Switch || role == Role::PowerShelf || role == Role::Cooling)
      feeders.push_back(device);
  }
  for (const Rack* rack : racksOf(devices, inventory)) {
    add(coolingOf(*rack, inventory).sources);
    add(activeIn(*rack, {Role::PowerShelf, Role::Switch}, inventory));
  }
  for (const Rack* rack : racksOf(feeders, inventory))
    add(activeIn(*rack, {Role::Compute, Role::Dpu}, inventory));
  return {all.begin(), all.end()};
}

}  // namespace rackform::floor
