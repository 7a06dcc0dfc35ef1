#include "providers/sim/bmc/rack_wiring.hpp"

#include <algorithm>
#include <map>

#include "providers/sim/bmc/tray_sensors.hpp"

namespace rackform::sim {
namespace {

constexpr double kSwitchWatts = 1100;
constexpr double kSwitchStandbyWatts = 40;

bool outputOn(const Machine* machine) {
  return machine->state().host.on;
}

}  // namespace

void RackWiring::add(Machine& device) {
  (isPowerShelf(device.description().hardware) ? shelves_ : loads_).push_back(&device);
  device.wire(*this);
}

void RackWiring::followShelves(const std::string& cause) {
  const bool live = shelves_.empty() || std::ranges::any_of(shelves_, outputOn);
  for (Machine* load : loads_) {
    if (load->state().unpowered != live) continue;
    if (live) {
      load->regainPower();
    } else {
      load->losePower(cause);
    }
  }
}

void RackWiring::cycleDpusOf(const Machine& tray) {
  for (Machine* load : loads_) {
    if (load->description().parent != tray.description().name) continue;
    load->losePower("its tray's aux power cycle");
    load->regainPower();
  }
}

void RackWiring::switchBoots(const Machine& switchTray) const {
  const Time now = switchTray.now();
  for (const Machine* load : loads_) {
    if (!load->profile().computeTray || load->bootAt(now).value_or(now) >= now) continue;
    load->noteAt(now, "booted-before-switch", {{"switch", switchTray.description().name}});
  }
}

bool RackWiring::cooled() const {
  return cooling_.empty() || std::ranges::any_of(cooling_, outputOn);
}

bool RackWiring::halfTheShelvesServe(Time time) const {
  const auto serves = [&](const Machine* shelf) {
    return outputOn(shelf) && !shelf->flashingAt(time);
  };
  return std::ranges::count_if(shelves_, serves) >= std::ssize(shelves_) / 2;
}

double RackWiring::wattsPerShelf(Time time) const {
  double watts = 0;
  for (const Machine* load : loads_) {
    const bool on = load->bootAt(time).has_value();
    if (load->profile().computeTray) watts += trayWatts(*load, on);
    if (load->description().hardware == Hardware::SwitchTray) {
      watts += on ? kSwitchWatts : kSwitchStandbyWatts;
    }
  }
  const auto sharing = std::ranges::count_if(shelves_, outputOn);
  return sharing == 0 ? 0 : watts / static_cast<double>(sharing);
}

std::deque<RackWiring> wireRacks(const std::vector<Machine*>& machines) {
  std::map<std::string_view, const Machine*> units;
  for (const Machine* machine : machines) {
    const DeviceDescription& device = machine->description();
    if (device.hardware == Hardware::CoolingUnit) units[device.name] = machine;
  }
  std::deque<RackWiring> racks;
  std::map<std::string_view, RackWiring*> byName;
  for (Machine* machine : machines) {
    const DeviceDescription& device = machine->description();
    if (device.rack.empty() || device.hardware == Hardware::CoolingUnit) continue;
    RackWiring*& rack = byName[device.rack];
    if (rack == nullptr) {
      rack = &racks.emplace_back();
      for (const auto& name : device.cooling) {
        if (const auto unit = units.find(name); unit != units.end())
          rack->addCooling(*unit->second);
      }
    }
    rack->add(*machine);
  }
  for (RackWiring& rack : racks) rack.followShelves("");
  return racks;
}

}  // namespace rackform::sim
