#include "engine/workflows/floor/power_plan.hpp"

#include <algorithm>

#include "engine/run/flashing.hpp"
#include "engine/workflows/floor/errand.hpp"
#include "engine/workflows/floor/waits.hpp"

namespace rackform::floor {
namespace {

/// Steps name all that they could wait for. What turns out not to be planned is dropped at the end.
class PowerPlanner {
 public:
  PowerPlanner(const PowerChoice& choice, const PowerRequest& request, const Scene& scene,
               const Site& site, const Providers& providers)
      : choice_(choice),
        request_(request),
        scene_(scene),
        inventory_(site.inventory),
        providers_(providers) {}

  std::vector<Step> plan() && {
    for (const Device* device : choice_.down) switchOff(*device);
    for (const Device* device : choice_.auxCycled) cycleAux(*device);
    for (const Device* device : choice_.up) switchOn(*device);
    Devices switched = choice_.down;
    std::ranges::copy(choice_.up, std::back_inserter(switched));
    for (const Rack* rack : racksOf(switched, inventory_)) {
      guardShelves(*rack);
      awaitSupplies(*rack);
    }
    std::set<std::string> planned;
    for (const auto& step : steps_) planned.insert(step.id);
    for (auto& step : steps_) {
      for (Names* ids : {&step.after, &step.afterEnd})
        std::erase_if(*ids, [&](const std::string& id) { return !planned.contains(id); });
    }
    return std::move(steps_);
  }

 private:
  static Names idsOf(const Devices& devices, const char* name) {
    Names ids = namesOf(devices);
    for (auto& id : ids) id += name;
    return ids;
  }

  static void append(Names& to, const Names& more) {
    to.insert(to.end(), more.begin(), more.end());
  }

  static Devices among(Devices devices, const Devices& chosen) {
    std::erase_if(devices, [&](const Device* device) { return !includes(chosen, device); });
    return devices;
  }

  /// The devices of those roles in the racks that it is in or cools.
  Devices around(const Device& device, std::initializer_list<Role> roles) const {
    Devices found;
    for (const Rack* rack : racksOf({&device}, inventory_))
      std::ranges::copy(activeIn(*rack, roles, inventory_), std::back_inserter(found));
    return found;
  }

  template <typename Wanted>
  const Wanted& capability(const Device& device) const {
    const auto* found = providers_.capability<Wanted>(device.name);
    if (found == nullptr) throw Error("nothing switches the power of " + device.name);
    return *found;
  }

  Step& add(Step step, const Names& after = {}, const Names& afterEnd = {}) {
    append(step.after, after);
    append(step.afterEnd, afterEnd);
    return steps_.emplace_back(std::move(step));
  }

  /// In a cycle, Ctrl-C must not leave off what has been switched off.
  Step& addRising(Step step, const Names& after, const Names& afterEnd = {}) {
    step.completes = request_.action == PowerRequest::Action::Cycle;
    return add(std::move(step), after, afterEnd);
  }

  void switchOff(const Device& device) {
    const auto& name = device.name;
    Step off =
        capability<Controls>(device).switchPower(name, Power::Off, request_.force, name + "/off");
    off.after.push_back(name + "/guide");
    if (device.role == Role::Switch) {
      append(off.afterEnd, idsOf(around(device, {Role::Compute}), "/off"));
    } else if (device.role == Role::PowerShelf) {
      // What it feeds is asked once, for all shelves: after the first few, nothing there answers.
      off.cuts = {name};
      off.after.push_back(device.rack + "/no-flash");
      append(off.afterEnd, idsOf(around(device, {Role::Compute, Role::Switch}), "/off"));
    } else if (device.role == Role::Cooling) {
      off.cuts = {name};
      const Devices hosts = around(device, {Role::Compute, Role::Switch});
      append(off.after, idsOf(among(hosts, choice_.uncooled), "/off"));
      append(off.afterEnd,
             idsOf(around(device, {Role::Compute, Role::Switch, Role::PowerShelf}), "/off"));
    }
    add(std::move(off));
  }

  void cycleAux(const Device& device) {
    const auto& name = device.name;
    for (auto& step : capability<PowerControl>(device).activate(name, Activation::AuxCycle,
                                                                std::nullopt, name)) {
      if (step.disruption != Activation::AuxCycle) continue;
      step.id = name + "/aux";
      step.after = {name + "/off"};
      step.afterEnd.clear();
      step.completes = includes(choice_.down, &device);
      add(std::move(step));
    }
  }

  void switchOn(const Device& device) {
    const auto& name = device.name;
    const bool host = device.role == Role::Compute || device.role == Role::Switch;
    Names after{name + "/off"};
    Names afterEnd{name + "/aux"};
    if (!device.rack.empty()) after.push_back(device.rack + "/cooled");
    if (device.role == Role::PowerShelf) afterEnd.push_back(device.rack + "/discharge");
    if (host) after.push_back(device.rack + "/powered");
    if (host && choice_.starved.contains(device.rack))
      after = {addRising(awaitControllerStep(name + "/bmc", device), after).id};
    if (device.role == Role::Compute) {
      const Devices switches = around(device, {Role::Switch});
      append(afterEnd, idsOf(switches, "/system"));
    }

    const Controls& controls = capability<Controls>(device);
    std::optional<BootGuide::Boot> boot;
    if (const auto* guide = providers_.capability<BootGuide>(name)) {
      boot = guide->guide(name, name);
      boot->before.id = name + "/guide";
      add(std::move(boot->before));
      after.push_back(name + "/guide");
      // Last of all, since a BMC that loses its power may forget it.
      after = {
          addRising(controls.bootOnce(name, boot->from, name + "/boot-once"), after, afterEnd).id};
    }
    addRising(controls.switchPower(name, Power::On, false, name + "/on"), after, afterEnd);
    if (boot) {
      boot->after.after.clear();
      addRising(std::move(boot->after), {name + "/on"});
    }
    if (device.role == Role::Switch)
      addRising(awaitSystemStep(name + "/system", device), {name + "/on"});
  }

  void guardShelves(const Rack& rack) {
    const Devices fed = among(activeIn(rack, {Role::Compute, Role::Switch, Role::Dpu}, inventory_),
                              choice_.unpowered);
    const Devices shelves = among(shelvesOf(rack, inventory_).sources, choice_.down);
    if (fed.empty() || shelves.empty()) return;
    Step& asking = add(noFlashStep(rack.name + "/no-flash", shelves, fed), idsOf(fed, "/off"));
    if (std::ranges::any_of(fed, [&](auto* one) { return scene_.of(*one).unread.has_value(); }))
      asking.estimate = kAnyFlash;
    if (request_.action != PowerRequest::Action::Cycle) return;
    addRising(dischargeStep(rack.name + "/discharge", shelves), {rack.name + "/no-flash"},
              idsOf(shelves, "/off"));
  }

  void awaitSupply(const std::string& id, const Supply& supply, const Devices& fed) {
    const Devices rising = among(supply.sources, choice_.up);
    if (rising.empty() || fed.empty()) return;
    addRising(suppliedStep(id, fed, supply, request_.force), {}, idsOf(rising, "/on"));
  }

  void awaitSupplies(const Rack& rack) {
    const auto rising = [&](std::initializer_list<Role> roles) {
      return among(activeIn(rack, roles, inventory_), choice_.up);
    };
    awaitSupply(rack.name + "/cooled", coolingOf(rack, inventory_),
                rising({Role::PowerShelf, Role::Switch, Role::Compute}));
    awaitSupply(rack.name + "/powered", shelvesOf(rack, inventory_),
                rising({Role::Switch, Role::Compute}));
  }

  const PowerChoice& choice_;
  const PowerRequest& request_;
  const Scene& scene_;
  const Inventory& inventory_;
  const Providers& providers_;
  std::vector<Step> steps_;
};

}  // namespace

Plan planPower(const PowerChoice& choice, const PowerRequest& request, const Scene& scene,
               const Site& site, const Providers& providers) {
  Plan plan{.obstacles = choice.obstacles,
            .notices = choice.notices,
            .steps = PowerPlanner(choice, request, scene, site, providers).plan()};
  for (auto& step : plan.steps) {
    if (step.writes && !request.reason.empty()) step.summary += " (" + request.reason + ")";
  }
  finishPlan(plan, scene);
  return plan;
}

}  // namespace rackform::floor
