#include "engine/workflows/cabling/focus.hpp"

#include <algorithm>
#include <map>

namespace rackform::cabling {

Focus focusOn(const std::vector<std::string>& targets, const std::vector<std::string>& excludes,
              const std::vector<const fabric::Design*>& designs, const Inventory& inventory) {
  if (targets.empty() && excludes.empty()) return {};
  std::map<std::string, Device> devices;
  for (const auto& device : inventory.devices()) devices.emplace(device.name, device);
  std::set<std::string> cabled;
  for (const auto* design : designs) {
    for (const auto& node : design->nodes) {
      Device& device = devices.try_emplace(node.name, Device{.name = node.name, .rack = node.rack})
                           .first->second;
      if (node.isSwitch()) device.labels["tier"] = nameOf(node.tier);
      cabled.insert(node.name);
    }
  }
  std::vector<Device> listed;
  listed.reserve(devices.size());
  for (auto& entry : devices) listed.push_back(std::move(entry.second));
  const Inventory all({}, std::move(listed));
  const auto matching = [&](const std::vector<std::string>& selectors) {
    std::set<std::string> names;
    for (const Device* device : all.select(selectors, {})) names.insert(device->name);
    return names;
  };

  Focus focus;
  if (!targets.empty()) focus.selected = matching(targets);
  if (!excludes.empty()) focus.excluded = matching(excludes);
  if (std::ranges::none_of(cabled, [&](const auto& name) { return focus.has(name); })) {
    throw Error("none of the selected devices has a cable in this fabric");
  }
  return focus;
}

}  // namespace rackform::cabling
