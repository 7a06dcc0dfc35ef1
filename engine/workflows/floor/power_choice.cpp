#include "engine/workflows/floor/power_choice.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "engine/plan/assessment.hpp"
#include "engine/workflows/floor/errand.hpp"
#include "engine/workflows/floor/holds.hpp"

namespace rackform::floor {
namespace {

using Action = PowerRequest::Action;

template <typename Test>
Devices those(Devices devices, const Test& test) {
  std::erase_if(devices, [&](const Device* device) { return !test(device); });
  return devices;
}

class Chooser {
 public:
  Chooser(const Devices& named, const PowerRequest& request, const Scene& scene, const Site& site)
      : named_(named),
        request_(request),
        scene_(scene),
        site_(site),
        inventory_(site.inventory),
        racks_(racksOf(named, site.inventory)) {}

  PowerChoice choose() && {
    for (const Device* device : named_) consider(*device);
    for (const Rack* rack : racks_) requireSupplies(*rack);
    for (const Rack* rack : racks_) guard(*rack, coolingOf(*rack, inventory_), "coolant");
    for (const Rack* rack : racks_) guard(*rack, shelvesOf(*rack, inventory_), "power");
    for (const Rack* rack : racks_) {
      noteLosses(*rack);
      noteSwitches(*rack);
    }
    if (request_.aux) chooseAuxCycles();
    for (const Device* device : choice_.up) noteBoot(*device);
    return std::move(choice_);
  }

 private:
  bool is(const Device* device, Power power) const { return scene_.of(*device).is(power); }
  Devices hostsIn(const Rack& rack) const {
    return activeIn(rack, {Role::Compute, Role::Switch}, inventory_);
  }
  void tell(const Device& device, std::string text) {
    choice_.notices.push_back({device.name, std::move(text)});
  }

  void leaveAlone(const Device* device, Verdict verdict) {
    for (Devices* list : {&choice_.down, &choice_.up}) std::erase(*list, device);
    if (verdict.outcome != Outcome::Unreachable) std::erase(choice_.stayOff, device);
    choice_.obstacles.emplace(device->name, std::move(verdict));
  }

  Devices fedIn(const Rack& rack) const {
    return activeIn(rack, {Role::Compute, Role::Switch, Role::Dpu}, inventory_);
  }

  /// Its shelves are known to be off, which explains why nothing in it answers. Fewer than its
  /// minimum can still carry an idle rack, so one answer shows that it is not.
  bool isDark(const Rack& rack) const {
    const auto [shelves, minimum] = shelvesOf(rack, inventory_);
    const auto off = those(shelves, [&](auto* shelf) { return is(shelf, Power::Off); });
    if (shelves.size() - off.size() >= minimum || off.empty()) return false;
    return std::ranges::none_of(fedIn(rack), [&](const Device* fed) {
      const auto sight = scene_.sights.find(fed->name);
      return sight != scene_.sights.end() && !sight->second.unread;
    });
  }

  bool isInTheDark(const Device& device) const {
    const auto& unread = scene_.of(device).unread;
    const Rack* rack = inventory_.findRack(device.rack);
    return unread && unread->outcome == Outcome::Unreachable && rack != nullptr &&
           device.role != Role::PowerShelf && isDark(*rack);
  }

  /// To cycle a rack is to restart what computes. Its supplies go down only when that is asked for.
  bool sitsOutCycle(const Device& device) {
    const bool shelf = device.role == Role::PowerShelf;
    if (request_.action != Action::Cycle || !(shelf ? !request_.aux : device.role == Role::Cooling))
      return false;
    const bool withTrays = std::ranges::any_of(racksOf({&device}, inventory_), [&](auto* rack) {
      return !those(hostsIn(*rack), [&](auto* host) { return includes(named_, host); }).empty();
    });
    if (withTrays) {
      tell(device, shelf ? "not switched; with --aux the shelves go down too, for a cold restart"
                         : "not switched; cooling goes on through a cycle");
    }
    return withTrays;
  }

  std::optional<Verdict> findObstacle(const Device& device) const {
    if (auto taken = whyTaken(device, scene_)) return taken;
    const Sight& sight = scene_.of(device);
    const auto hold = scene_.holds.find(device.name);
    if (request_.action != Action::Off) {
      if (!sight.facts.leak.empty())
        return Verdict{Outcome::Blocked, "it shows a leak: " + sight.facts.leak};
      if (hold != scene_.holds.end() && isForLeak(hold->second)) return heldVerdict(hold->second);
    }
    if (isInTheDark(device)) return std::nullopt;
    if (sight.unread) return sight.unread;
    if (!sight.facts.power) return Verdict{Outcome::Blocked, "it shows no power state"};
    if (auto flashing = whyNotNow(device, scene_, inventory_)) return flashing;
    if (request_.action != Action::Cycle || sight.unfit.empty()) return std::nullopt;
    return Verdict{Outcome::Blocked, "it could not be started again: " + sight.unfit, Remedy::Plan};
  }

  void consider(const Device& device) {
    if (device.role == Role::Dpu) {
      if (!includes(named_, inventory_.find(device.parent)))
        leaveAlone(&device,
                   {Outcome::Blocked, "a DPU has the power of its tray, " + device.parent});
      return;
    }
    if (sitsOutCycle(device)) return;
    if (request_.action == Action::Off) choice_.stayOff.push_back(&device);
    if (auto obstacle = findObstacle(device)) return leaveAlone(&device, std::move(*obstacle));

    const bool on = is(&device, Power::On);
    const bool unsure = hasOpenWrite(device, scene_) && !scene_.of(device).unread;
    if (request_.action == Action::Cycle && !on) {
      tell(device, "it is off, and stays off; power on starts it");
      if (is(&device, Power::Off)) idle_.push_back(&device);
    } else if (request_.action == Action::Cycle) {
      choice_.down.push_back(&device);
      choice_.up.push_back(&device);
    } else if (request_.action == Action::On) {
      (on && !unsure ? choice_.already : choice_.up).push_back(&device);
    } else {
      (on || unsure ? choice_.down : choice_.already).push_back(&device);
    }
  }

  Devices goingDown(const Supply& supply) const {
    return those(supply.sources, [&](auto* source) { return includes(choice_.down, source); });
  }

  bool fallsShort(const Supply& supply) const {
    const auto left = those(supply.sources, [&](const Device* source) {
      return scene_.of(*source).serves() && !includes(choice_.down, source);
    });
    return left.size() < supply.minimum && !goingDown(supply).empty();
  }

  void guard(const Rack& rack, const Supply& supply, const char* what) {
    if (!fallsShort(supply)) return;
    const Devices sources = goingDown(supply);
    const Devices running = those(hostsIn(rack), [&](const Device* host) {
      return !is(host, Power::Off) && !isInTheDark(*host) && !includes(choice_.down, host);
    });
    const Devices unnamed = those(running, [&](auto* host) { return !includes(named_, host); });
    if (!unnamed.empty()) {
      throw Error(fmt::format(
          "that would take the {} of {}, which may be running, with {}; name them too, or power "
          "them off first. Nothing was changed",
          what, foldedNames(unnamed), foldedNames(sources)));
    }
    // One that is named and does not answer can be stopped in no other way.
    const Devices stuck = those(running, [&](auto* host) { return !scene_.of(*host).unread; });
    std::optional<Verdict> refusal;
    if (const auto lease = scene_.leases.find(rack.name); lease != scene_.leases.end()) {
      refusal = leasedVerdict(lease->first, lease->second);
    } else if (!stuck.empty()) {
      refusal = {Outcome::Blocked, fmt::format("it gives {} to {}, which cannot be stopped now",
                                               what, foldedNames(stuck))};
    }
    for (const Device* source : refusal ? sources : Devices{}) leaveAlone(source, *refusal);
  }

  /// One that is planned or out for repair may be in its slot all the same.
  void noteInactive(const Rack& rack, const char* what) {
    for (const Role role : {Role::Compute, Role::Switch}) {
      for (const Device* tray : inventory_.devicesIn(rack.name, role)) {
        if (tray->lifecycle == Lifecycle::Active) continue;
        tell(*tray, fmt::format("it is not active, so it is neither asked nor shut down; if it is "
                                "in its slot, it loses its {}",
                                what));
      }
    }
  }

  void noteLosses(const Rack& rack) {
    if (fallsShort(coolingOf(rack, inventory_))) {
      std::ranges::copy(hostsIn(rack), std::back_inserter(choice_.uncooled));
      noteInactive(rack, "coolant");
    }
    if (isDark(rack)) choice_.starved.insert(rack.name);
    if (!fallsShort(shelvesOf(rack, inventory_)) || isDark(rack)) return;
    choice_.starved.insert(rack.name);
    for (const Device* shelf : goingDown(shelvesOf(rack, inventory_))) {
      tell(*shelf,
           "management switches on the bus bar go down too; if the shelves are reached "
           "through them, only a person at the rack can bring it back");
    }
    noteInactive(rack, "power");
    for (const Device* fed : fedIn(rack)) {
      choice_.unpowered.push_back(fed);
      if (scene_.of(*fed).unread)
        tell(*fed, "it cannot say whether it is flashing, so the shelves first wait out a flash");
    }
  }

  void requireSupply(const Supply& supply, const Devices& fed) {
    const Devices lacking = those(supply.sources, [&](const Device* source) {
      const bool trusted = request_.force && scene_.of(*source).unread;
      return !scene_.of(*source).serves() && !includes(choice_.up, source) && !trusted;
    });
    if (supply.sources.size() - lacking.size() >= supply.minimum) return;
    const Sight& first = scene_.of(*lacking.front());
    std::string why = first.unfit.empty() ? "it is off; power it on, or name it too" : first.unfit;
    if (first.unread) why = "it cannot be read, and only --force trusts it then";
    const auto reason =
        fmt::format("it needs {} of {}, and cannot count on {}; as for {}, {}", supply.minimum,
                    foldedNames(supply.sources), foldedNames(lacking), lacking.front()->name, why);
    for (const Device* device : fed) {
      if (includes(choice_.up, device)) leaveAlone(device, {Outcome::Blocked, reason});
    }
  }

  /// Shelves wait for cooling too, since a tray may start by itself when it gets power.
  void requireSupplies(const Rack& rack) {
    requireSupply(coolingOf(rack, inventory_),
                  activeIn(rack, {Role::Compute, Role::Switch, Role::PowerShelf}, inventory_));
    requireSupply(shelvesOf(rack, inventory_), hostsIn(rack));
  }

  void noteSwitches(const Rack& rack) {
    const Devices switches = activeIn(rack, {Role::Switch}, inventory_);
    const Devices switched = those(switches, [&](const Device* one) {
      return includes(choice_.down, one) || includes(choice_.up, one);
    });
    const Devices off = those(
        switches, [&](auto* one) { return is(one, Power::Off) && !includes(choice_.up, one); });
    for (const Device* tray : activeIn(rack, {Role::Compute}, inventory_)) {
      if (includes(choice_.up, tray)) {
        if (!off.empty()) tell(*tray, "it starts without the NVLink of " + foldedNames(off));
      } else if (!switched.empty() && is(tray, Power::On) && !includes(choice_.down, tray)) {
        tell(*tray, fmt::format("it runs on without the NVLink of {}, and needs a restart once "
                                "that is up; the next apply sees to it",
                                foldedNames(switched)));
      }
    }
  }

  void chooseAuxCycles() {
    std::ranges::copy(choice_.down, std::back_inserter(idle_));
    for (const Device* device : idle_) {
      if (includes(choice_.unpowered, device)) continue;
      if (device->role == Role::Compute || device->role == Role::Server) {
        choice_.auxCycled.push_back(device);
      } else if (device->role == Role::Switch) {
        tell(*device, "a switch tray has no aux cycle of its own, so its BMC stays on");
      }
    }
  }

  void noteBoot(const Device& device) {
    const MachineIntent& intent = site_.machines.at(device.name);
    const auto hold = scene_.holds.find(device.name);
    if (hold != scene_.holds.end() &&
        (request_.action != Action::On || !isForPowerOff(hold->second))) {
      tell(device, "it is started though it is " + heldVerdict(hold->second).reason);
    }
    if (intent.gpuPowerCapWatts)
      tell(device, "its GPUs run without their power cap until the next apply");
    if (intent.power == Power::Off)
      tell(device, "the site declares it off, so the next apply powers it off unless it is held");
  }

  const Devices& named_;
  const PowerRequest& request_;
  const Scene& scene_;
  const Site& site_;
  const Inventory& inventory_;
  std::vector<const Rack*> racks_;
  Devices idle_;  // Named in a cycle, and off.
  PowerChoice choice_;
};

}  // namespace

PowerChoice choosePower(const Devices& named, const PowerRequest& request, const Scene& scene,
                        const Site& site) {
  return Chooser(named, request, scene, site).choose();
}

}  // namespace rackform::floor
