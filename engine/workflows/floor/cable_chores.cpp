#include <algorithm>
#include <cctype>
#include <set>

#include "engine/base/text.hpp"
#include "engine/workflows/cabling/findings.hpp"
#include "engine/workflows/floor/punch_list.hpp"
#include "engine/workflows/status.hpp"

namespace rackform::floor {
namespace {

/// One item only, since a swap that is made twice is undone. It is listed under the first of its
/// ports that is in a rack, which has a slot and a serial number, and otherwise under its switch.
PunchItem itemForCable(const cabling::Problem& problem, const Inventory& inventory, Store& store) {
  const auto inRack = std::ranges::find_if(problem.ports, [&](const auto& port) {
    const Device* device = inventory.find(port.node);
    return device != nullptr && device->hasBmc();
  });
  const auto& [node, port] = inRack != problem.ports.end() ? *inRack : problem.ports.front();
  PunchItem item{.device = inventory.find(node), .chore = {port, problem.detail}};
  char& initial = item.chore.action.front();
  initial = static_cast<char>(std::toupper(static_cast<unsigned char>(initial)));
  if (item.device == nullptr) {
    item.standIn = std::make_shared<const Device>(Device{.name = node, .role = Role::FabricSwitch});
    item.device = item.standIn.get();
  } else if (item.device->hasBmc()) {
    item.slot = slotOf(*item.device, inventory);
    item.serial = serialOf(*item.device, store.notes(node));
  }
  return item;
}

}  // namespace

std::vector<PunchItem> cableItems(const Devices& devices, const Site& site, Store& store) {
  if (site.fabrics.empty()) return {};
  const bool everything = devices.size() == site.inventory.devices().size();
  std::set<std::string_view> selected;
  for (const Device* device : devices) selected.insert(device->name);
  const auto isSelected = [&](const std::string& name) { return selected.contains(name); };
  std::vector<PunchItem> items;
  for (const auto& entry : site.fabrics) {
    const auto findings = cabling::lastFindings(entry.first, store);
    if (!findings) continue;
    for (const auto& problem : findings->problems) {
      const bool wanted = everything || std::ranges::any_of(problem.hosts, isSelected) ||
                          std::ranges::any_of(problem.ports, isSelected, &cabling::NamedPort::node);
      if (!wanted || problem.ports.empty() || problem.detail.empty()) continue;
      items.push_back(itemForCable(problem, site.inventory, store));
      items.back().chore.reason = std::string(nameOf(problem.kind)) + ", in the fabric " +
                                  entry.first + ", last checked at " + formatTime(findings->at);
    }
  }
  return items;
}

}  // namespace rackform::floor
