#include "engine/workflows/floor/punch_list.hpp"

#include <algorithm>

#include "engine/base/names.hpp"
#include "engine/base/text.hpp"
#include "engine/workflows/floor/holds.hpp"
#include "engine/workflows/status.hpp"

namespace rackform::floor {
namespace {

constexpr const char* kWornPartsNote = "worn-parts";

void addChores(std::vector<Chore>& chores, std::vector<Chore> more) {
  for (auto& chore : more) {
    if (std::ranges::count(chores, chore.action, &Chore::action) == 0)
      chores.push_back(std::move(chore));
  }
}

/// The stored one, since a hold or a quarantine hides it from `status`.
bool isTrouble(const DeviceStatus& status) {
  return status.phase == Phase::Unreachable || status.phase == Phase::Failed ||
         (status.phase == Phase::Blocked && status.remedy != Remedy::BurnIn);
}

bool comesFirst(const PunchItem& one, const PunchItem& other) {
  const auto leaks = [](const PunchItem& item) { return item.chore.action == kFindTheLeak; };
  if (leaks(one) != leaks(other)) return leaks(one);
  if (one.device->scope() != other.device->scope())
    return naturalLess(one.device->scope(), other.device->scope());
  return one.slot < other.slot;
}

}  // namespace

std::vector<PunchItem> punchList(const Devices& devices, const Site& site, Store& store) {
  auto statuses = store.statuses();
  auto holds = store.holds();
  const auto quarantines = store.quarantines();
  std::vector<PunchItem> items = cableItems(devices, site, store);
  for (const Device* device : devices) {
    if (device->lifecycle != Lifecycle::Active || !device->hasBmc()) continue;
    const auto& name = device->name;
    const Values notes = store.notes(name);
    const DeviceStatus& status = statuses[name];
    const Hold& hold = holds[device->parent.empty() ? name : device->parent];
    std::vector<Chore> chores;
    if (isForLeak(holds[name])) chores.push_back({{}, kFindTheLeak, holds[name].reason});
    // Nobody need look for a cable because something that was switched off is silent.
    const bool excused = isForPowerOff(hold) && status.phase == Phase::Unreachable;
    if (isTrouble(status) && !excused) addChores(chores, choresFor(status));
    if (quarantines.contains(name)) addChores(chores, choresFor(quarantines.at(name)));
    for (const auto& worn : split(valueOf(notes, kWornPartsNote), '\n'))
      addChores(chores, choresFor(DeviceStatus{.reason = worn}));
    for (auto& chore : chores) {
      const bool ofBmc = chore.port.empty() || chore.port == "bmc";
      const auto mac = ofBmc ? device->bmcMac : (chore.port == "host" ? device->hostMac : "");
      items.push_back({device, slotOf(*device, site.inventory), serialOf(*device, notes), mac,
                       std::move(chore)});
    }
  }
  std::ranges::stable_sort(items, comesFirst);
  return items;
}

void rememberWornParts(const Plan& plan, const Inventory& inventory, Notes& notes) {
  std::map<std::string, Names> worn;
  for (const auto& [device, declaration] : plan.declarations) {
    const Role role = inventory.at(device).role;
    const auto obstacle = plan.obstacles.find(device);
    const bool read =
        obstacle == plan.obstacles.end() || obstacle->second.outcome != Outcome::Unreachable;
    if (read && (role == Role::PowerShelf || role == Role::Cooling)) worn[device];
  }
  for (const auto& [device, text] : plan.notices) {
    if (worn.contains(device) && !choresFor(DeviceStatus{.reason = text}).empty())
      worn[device].push_back(printable(text));
  }
  for (const auto& entry : worn) {
    const std::string text = joined(entry.second, "\n");
    if (valueOf(notes.notes(entry.first), kWornPartsNote) == text) continue;
    notes.editNotes(entry.first, [&](Values& values) {
      values[kWornPartsNote] = text;
      if (text.empty()) values.erase(kWornPartsNote);
    });
  }
}

}  // namespace rackform::floor
