#include "tests/unit/floor/hall.hpp"

#include <algorithm>

#include "engine/base/names.hpp"
#include "engine/base/text.hpp"
#include "engine/workflows/floor/power_plan.hpp"
#include "providers/state/sqlite_store.hpp"

namespace rackform::testing {
namespace {

using namespace std::chrono_literals;

Step hallStep(const std::string& verb, const std::string& device, const std::string& id) {
  return {.id = id, .owner = "hall", .verb = verb, .summary = verb, .targets = {device}};
}

/// By its name: 'c', 'd', 's', 'p', or 'u' for a cooling unit.
char kindOf(const std::string& device) {
  return device[device.size() - 2];
}

}  // namespace

Hall::Hall() : store_(openStore("alice")) {
  std::vector<Device> devices;
  const auto add = [&](const char* names, Role role, const char* rack = "r1") {
    for (const auto& name : expandRanges(names)) {
      devices.push_back({.name = name, .role = role, .rack = rack});
      site.machines[name].power = Power::On;
      units[name].on = name != "cdu2";
    }
  };
  add("c[1-4]", Role::Compute);
  add("cdu[1-2]", Role::Cooling, "");
  add("d1", Role::Dpu);
  devices.back().parent = "c1";
  add("p[1-3]", Role::PowerShelf);
  add("s[1-2]", Role::Switch);
  site.inventory = Inventory({{.name = "r1", .cooling = {"cdu1", "cdu2"}, .minimumShelves = 2}},
                             std::move(devices));
  site.settingsOf = [](const std::string& /*device*/) { return std::vector<Setting>{}; };
}

std::unique_ptr<Store> Hall::openStore(const std::string& who) const {
  return state::openSqliteStore(folder_.path(), leaseClock_, who);
}

Environment Hall::environment() {
  return {site, providers_, *store_, clock, *this, interrupts};
}

floor::Execution Hall::execution() const {
  return [](const Plan& plan, const Environment& environment) {
    return execute(plan, environment, [](const Event& /*event*/) {});
  };
}

floor::PowerChoice Hall::choose(const floor::PowerRequest& request, const std::string& selector) {
  const auto named = site.inventory.select({selector}, {});
  const auto scene = floor::look(floor::withSurroundings(named, site.inventory), environment());
  return floor::choosePower(named, request, scene, site);
}

RunResult Hall::power(const floor::PowerRequest& request, const std::string& selector) {
  const auto named = site.inventory.select({selector}, {});
  const Environment here = environment();
  const auto scene = floor::look(floor::withSurroundings(named, site.inventory), here);
  const auto choice = floor::choosePower(named, request, scene, site);
  const Plan plan = floor::planPower(choice, request, scene, site, providers_);
  return floor::runPower(plan, choice, request, {request.reason, "alice", clock.now()}, here,
                         execution())
      .run;
}

void Hall::switchAllOff() {
  for (auto& [name, unit] : units) unit.on = false;
}

std::string Hall::story() const {
  Names parts;
  for (std::size_t at = 0; at < writes.size();) {
    const auto kind = [&](std::size_t index) {
      return writes[index].what.substr(0, writes[index].what.size() - 1);
    };
    Names devices;
    const std::size_t first = at;
    for (; at < writes.size() && kind(at) == kind(first); ++at)
      devices.push_back(split(writes[at].what, ' ')[1]);
    parts.push_back(split(writes[first].what, ' ')[0] + " " + joined(foldNames(devices), ","));
  }
  return joined(parts, "; ");
}

Time Hall::timeOf(const std::string& what) const {
  const auto found = std::ranges::find(writes, what, &Write::what);
  REQUIRE(found != writes.end());
  return found->at;
}

int Hall::countOn(char kind) const {
  return static_cast<int>(std::ranges::count_if(
      units, [&](const auto& unit) { return kindOf(unit.first) == kind && unit.second.on; }));
}

Hall::Unit& Hall::reach(const std::string& device) {
  const bool onBusBar = kindOf(device) != 'p' && kindOf(device) != 'u';
  if (units.at(device).dead || (onBusBar && countOn('p') < shelvesForBmcs))
    throw Unreachable("no answer", {});
  return units.at(device);
}

std::vector<Resource> Hall::declare() const {
  std::vector<Resource> resources;
  resources.reserve(units.size());
  for (const auto& unit : units) resources.push_back({"hall", unit.first});
  return resources;
}

Observation Hall::observe(const Resource& resource, Depth /*depth*/) {
  const std::scoped_lock lock(mutex_);
  const Unit& unit = reach(resource.device);
  return {.facts = {.power = unit.on ? Power::On : Power::Off, .leak = unit.leak}};
}

Report Hall::check(const Step& step, const Attempt& attempt) {
  const std::scoped_lock lock(mutex_);
  if (step.verb != "guide") reach(step.targets.front());
  return attempt.stage == Attempt::Stage::Fresh ? Report::ready() : Report::done();
}

Report Hall::start(const Step& step, const Attempt& /*attempt*/) {
  const std::scoped_lock lock(mutex_);
  const std::string& device = step.targets.front();
  if (units.at(device).refuses) return Report::failed("it refuses");
  const std::string what = step.verb + " " + device;
  writes.push_back({what, clock.now()});
  if (step.verb == "on" || step.verb == "off" || step.verb == "cut")
    units.at(device).on = step.verb == "on";
  const bool supplied = countOn('p') >= 2 && countOn('u') >= 1;
  for (auto& [name, unit] : units) {
    if (supplied || !unit.on || (kindOf(name) != 'c' && kindOf(name) != 's')) continue;
    if (!unit.dead) harms.push_back(name);
    unit.on = false;
  }
  if (onWrite) onWrite(what);
  return Report::running({}, 30s);
}

std::vector<Capability*> Hall::capabilitiesOf(const std::string& device) {
  std::vector<Capability*> offered{static_cast<Controls*>(this), static_cast<PowerControl*>(this)};
  if (units.at(device).stateless) offered.push_back(static_cast<BootGuide*>(this));
  return offered;
}

Step Hall::switchPower(const std::string& device, Power to, bool atOnce,
                       const std::string& id) const {
  if (to == Power::On) return hallStep("on", device, id);
  Step off = hallStep(atOnce ? "cut" : "off", device, id);
  off.cuts = {device};
  return off;
}

Step Hall::locate(const std::string& device, bool lit, const std::string& id) const {
  return hallStep(lit ? "light" : "clear", device, id);
}

Step Hall::bootOnce(const std::string& device, NetworkBoot /*from*/, const std::string& id) const {
  return hallStep("netboot", device, id);
}

std::vector<Step> Hall::activate(const std::string& device, Activation activation,
                                 std::optional<Power> /*host*/, const std::string& prefix) const {
  Step reset =
      hallStep(activation == Activation::AuxCycle ? "aux" : "reset", device, prefix + "/x");
  reset.disruption = activation;
  reset.cuts = {device};
  if (activation == Activation::BmcRestart) return {reset};
  return {hallStep("off", device, prefix + "/off"), reset, hallStep("on", device, prefix + "/on")};
}

Flasher::Flashing Hall::flashing(const std::string& device) {
  const std::scoped_lock lock(mutex_);
  return reach(device).flashing ? Flashing{Flashing::State::Yes, "task 1"} : Flashing{};
}

BootGuide::Boot Hall::guide(const std::string& device, const std::string& prefix) const {
  return {.before = hallStep("guide", device, prefix + "/a"),
          .after = hallStep("greet", device, prefix + "/b")};
}

}  // namespace rackform::testing
