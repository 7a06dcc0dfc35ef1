#include "engine/plan/power_order.hpp"

#include <algorithm>

#include "engine/plan/host_first.hpp"
#include "engine/plan/supply.hpp"

namespace rackform {
namespace {

bool mayBoot(const Assessment& device) {
  return bootsHost(device.now) || bootsHost(device.later);
}

bool mayRunTrays(const RackMembers& rack, const Site& site) {
  const auto trays = site.inventory.devicesIn(rack.front()->device().rack, Role::Compute);
  return std::ranges::any_of(trays, [&](const Device* tray) {
    const auto seen = std::ranges::find(rack, tray, [](auto* one) { return &one->device(); });
    return tray->lifecycle == Lifecycle::Active &&
           (seen == rack.end() || (*seen)->now.host != Power::Off);
  });
}

/// Whether a restart is among what the tray's last survey may yield.
bool restartsAfterSurvey(const Assessment& tray) {
  const DeviceChanges all = tray.upperBound();
  const DeviceChanges made = tray.locked && tray.awaitsHost ? hostFirst(all) : tray.enabling;
  return std::ranges::any_of(remainder(all, made).changes, [](const NeedyChange& one) {
    return one.change.activation >= Activation::Reboot;
  });
}

/// `switches` are those that it is for, and none if one has started already.
void restartAfterSwitches(Assessment& tray, std::vector<std::string> switches, const Site& site) {
  const auto has = [&](auto holds) {
    return std::ranges::any_of(tray.now.changes, holds, &NeedyChange::change);
  };
  if (declaredPower(tray.device(), site) == Power::Off ||
      has([](const Change& change) { return change.leavesHost == Power::Off; })) {
    return;
  }
  if (tray.deferred ? restartsAfterSurvey(tray) : bootsHost(tray.now) || tray.now.host != Power::On)
    return;
  NeedyChange restart{{.key = kRestartAfterSwitches,
                       .fields = {{"boot", "before its switches", "after them"}},
                       .activation = Activation::Reboot}};
  // If no switch comes through the tray runs on, unless that would hold back a change of its own.
  if (!tray.deferred && !switches.empty() &&
      !has([](const Change& change) { return change.activation != Activation::None; })) {
    restart.needs = {{std::move(switches), 1}};
  }
  (tray.deferred ? tray.later : tray.now).changes.push_back(std::move(restart));
}

bool isPartOfBoot(const Step& step) {
  return step.boots || step.disruption >= Activation::Reboot;
}

}  // namespace

std::vector<Need> waitForSupplies(Assessment& device, const Site& site,
                                  const std::set<std::string>& supplying) {
  if (device.now.host == Power::On || !mayBoot(device)) return {};
  auto needs = suppliesOf(device.device(), site);
  std::erase_if(needs, [&](const Need& need) {
    return std::ranges::all_of(need.devices,
                               [&](const std::string& name) {
                                 return supplying.contains(name) ||
                                        site.inventory.at(name).lifecycle != Lifecycle::Active;
                               }) &&
           std::ranges::count_if(need.devices, [&](const auto& name) {
             return supplying.contains(name);
           }) >= static_cast<std::ptrdiff_t>(need.minimum.value_or(0));
  });
  for (auto* part : {&device.now, &device.enabling, &device.later}) {
    for (auto& one : part->changes) {
      if (bootsHost(one.change)) std::ranges::copy(needs, std::back_inserter(one.needs));
    }
  }
  if (device.deferred) std::ranges::copy(needs, std::back_inserter(device.surveyNeeds));
  return bootsHost(device.now) && !device.locked ? needs : std::vector<Need>{};
}

void supplyFirst(Assessment& device) {
  if (!isSupplier(device.device())) return;
  for (auto* part : {&device.now, &device.later}) {
    const auto power = std::ranges::find(part->changes, std::optional(Power::On),
                                         [](const auto& one) { return one.change.leavesHost; });
    if (power == part->changes.end()) continue;
    power->change.afterActive.clear();
    for (auto& one : part->changes) {
      if (!one.change.bundle.empty()) one.change.afterActive.push_back(power->change.key);
    }
  }
}

void widenSwitchBoots(const RackMembers& rack, const Site& site) {
  const auto isBootingSwitch = [](const Assessment* one) {
    return one->device().role == Role::Switch && mayBoot(*one);
  };
  const auto takesVisit = [&](const Assessment* one) {
    return isBootingSwitch(one) &&
           (one->deferred || std::ranges::any_of(one->now.changes, disturbs, &NeedyChange::change));
  };
  if (std::ranges::none_of(rack, isBootingSwitch)) return;
  if (std::ranges::none_of(rack, takesVisit) && !mayRunTrays(rack, site)) return;
  for (Assessment* member : rack) {
    if (!isBootingSwitch(member)) continue;
    for (auto* part : {&member->now, &member->enabling, &member->later}) {
      for (auto& one : part->changes) one.change.rackWide |= bootsHost(one.change);
    }
  }
}

void orderTrays(const RackMembers& rack, const Site& site, const std::set<std::string>& owedBoot) {
  std::vector<std::string> switches;
  for (const Assessment* member : rack) {
    if (member->device().role == Role::Switch && !member->obstacle &&
        (mayBoot(*member) || std::ranges::any_of(member->carried, isPartOfBoot))) {
      switches.push_back(member->device().name);
    }
  }
  for (Assessment* tray : rack) {
    const Device& device = tray->device();
    if (device.role != Role::Compute || tray->obstacle) continue;
    if (owedBoot.contains(device.name)) {
      restartAfterSwitches(*tray, {}, site);
    } else if (!switches.empty()) {
      restartAfterSwitches(*tray, switches, site);
    }
    std::vector<std::string> dpus;
    for (const Assessment* member : rack) {
      if (member->device().parent == device.name && !member->obstacle && member->hasWork())
        dpus.push_back(member->device().name);
    }
    for (auto* part : {&tray->now, &tray->enabling}) {
      part->beforeLastBoot = switches;
      part->beforeAuxCycle = dpus;
    }
  }
}

}  // namespace rackform
