#include "tests/unit/engine/rig.hpp"

#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <utility>

#include "engine/base/names.hpp"
#include "engine/workflows/reconcile.hpp"
#include "providers/state/sqlite_store.hpp"
#include "tests/unit/engine/mortal_store.hpp"

namespace rackform::testing {
namespace {

/// Every intent is synced, and a disk would take most of these tests' time.
[[maybe_unused]] const bool kScratchInMemory =
    ::access("/dev/shm", W_OK) == 0 && ::setenv("TMPDIR", "/dev/shm", 1) == 0;

Role roleOf(const std::string& name) {
  if (mentions(name, "-p")) return Role::PowerShelf;
  if (mentions(name, "-d")) return Role::Dpu;
  if (mentions(name, "-k")) return Role::Cooling;
  return mentions(name, "-c") ? Role::Compute : Role::Switch;
}

}  // namespace

Lines names(std::string_view pattern) {
  Lines all;
  for (const auto& one : splitPatterns(pattern)) {
    for (auto& name : expandRanges(one)) all.push_back(std::move(name));
  }
  return all;
}

bool mentions(const std::string& text, std::string_view part) {
  return text.find(part) != std::string::npos;
}

Lines endedAs(const RunResult& result, Outcome outcome) {
  Lines devices;
  for (const auto& [device, verdict] : result.troubles) {
    if (verdict.outcome == outcome) devices.push_back(device);
  }
  return devices;
}

unsigned seedCount() {
  const char* asked = std::getenv("RACKFORM_SEEDS");
  return asked == nullptr ? 20 : std::stoul(asked);
}

Rig::Rig(std::string_view patterns, const Lines& away) {
  std::vector<Rack> racks;
  std::vector<Device> devices;
  for (const auto& name : names(patterns)) {
    const bool active = std::ranges::count(away, name) == 0;
    devices.push_back({.name = name,
                       .role = roleOf(name),
                       .lifecycle = active ? Lifecycle::Active : Lifecycle::Rma,
                       .rack = rackOf(name)});
    if (devices.back().role == Role::Dpu) devices.back().parent = rackOf(name) + "-c01";
    if (std::ranges::count(racks, rackOf(name), &Rack::name) == 0) racks.push_back({rackOf(name)});
    if (active) bmc.wishes[name];
  }
  for (auto& device : devices) {
    if (device.role != Role::Cooling) continue;
    const auto rack = std::ranges::find(racks, std::exchange(device.rack, {}), &Rack::name);
    rack->cooling.push_back(device.name);
  }
  site.inventory = Inventory(std::move(racks), std::move(devices));
  site.settingsOf = [](const std::string& /*device*/) { return std::vector<Setting>{}; };
  bmc.powers = true;
}

void Rig::addScheduler() {
  scheduler_.schedules = true;
  for (const auto& [device, wishes] : bmc.wishes) scheduler_.wishes[device];
}

std::unique_ptr<Store> Rig::openStore(const std::string& who) const {
  return state::openSqliteStore(folder_.path(), leaseClock, who);
}

Environment Rig::environment(Store* other) {
  return {site, providers_, other != nullptr ? *other : *store_, world.clock, secrets_, interrupts};
}

Plan Rig::plan(const Lines& devices, Store* other) {
  std::set<std::string> selected(devices.begin(), devices.end());
  if (selected.empty()) {
    for (const auto& device : site.inventory.devices()) selected.insert(device.name);
  }
  return planLive(selected, environment(other));
}

RunResult Rig::run(const Plan& plan, const EventSink& events, Store* other) {
  return execute(plan, environment(other), [&](const Event& event) {
    if (events) events(event);
  });
}

bool Rig::runAndKill(const Plan& plan, int moment) {
  MortalStore mortal(openStore(), moment);
  try {
    run(plan, {}, &mortal);
  } catch (const StoreError&) {
    return true;
  }
  return false;
}

void Rig::converge() {
  for (const auto& [device, verdict] : apply().troubles) FAIL_CHECK(device, ": ", verdict.reason);
  world.clock.idleUntil(world.clock.now() + 10min, {});  // A host may have just been restarted.
  const Plan again = plan();
  CHECK(again.steps.empty());
  CHECK(again.obstacles.empty());
}

EventSink whenStarted(std::string stepId, std::function<void()> action) {
  return [id = std::move(stepId), once = std::move(action)](const Event& event) mutable {
    if (once && event.kind == Event::Kind::Started && event.step->id == id) {
      std::exchange(once, {})();
    }
  };
}

}  // namespace rackform::testing
