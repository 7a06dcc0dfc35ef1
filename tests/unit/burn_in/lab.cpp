#include "tests/unit/burn_in/lab.hpp"

#include <algorithm>

#include "engine/base/names.hpp"
#include "engine/base/text.hpp"
#include "engine/workflows/burn_in/runner.hpp"
#include "engine/workflows/reconcile.hpp"
#include "providers/state/sqlite_store.hpp"
#include "tests/unit/engine/mortal_store.hpp"
#include "tests/unit/kinds/memory_site.hpp"

namespace rackform::testing {

int MemoryTrays::count(const std::string& program, const std::string& tray) const {
  return static_cast<int>(std::ranges::count_if(runs, [&](const auto& entry) {
    const Job& job = entry.second.job;
    return job.command.front() == program &&
           (tray.empty() || std::ranges::count(job.nodes, tray) > 0);
  }));
}

bool MemoryTrays::anyRunning() const {
  return std::ranges::any_of(trays, [&](const auto& tray) { return isLoaded(tray.first); });
}

bool MemoryTrays::isLoaded(const std::string& tray) const {
  return std::ranges::any_of(runs, [&](const auto& entry) {
    const Run& run = entry.second;
    return std::ranges::count(run.job.nodes, tray) > 0 &&
           stateOf(run, tray).state == NodeRun::State::Running;
  });
}

std::vector<Resource> MemoryTrays::declare() const {
  std::vector<Resource> resources;
  for (const auto& device : site_.inventory.devices()) resources.push_back({"memory", device.name});
  return resources;
}

Observation MemoryTrays::observe(const Resource& resource, Depth /*depth*/) {
  return {.facts = trays.at(resource.device).facts};
}

std::vector<Capability*> MemoryTrays::capabilitiesOf(const std::string& /*device*/) {
  return {static_cast<Launcher*>(this), static_cast<HostReader*>(this),
          static_cast<Sensors*>(this)};
}

NodeRun MemoryTrays::stateOf(const Run& run, const std::string& node) const {
  using State = NodeRun::State;
  const auto& program = run.job.command.front();
  const auto anyTray = [&](std::set<std::string> Tray::* flaw) {
    return std::ranges::any_of(
        run.job.nodes, [&](const auto& name) { return (trays.at(name).*flaw).contains(program); });
  };
  const Duration age = clock_.now() - run.started;
  if (run.removed) return {node, State::Absent};
  if (trays.at(node).lacks.contains(program)) return {node, State::NoProgram};
  if (run.stopped || anyTray(&Tray::lacks)) return {node, State::Stopped};
  if (anyTray(&Tray::hangs))
    return {node, age < run.job.timeout ? State::Running : State::TimedOut};
  if (age < std::chrono::minutes(10)) return {node, State::Running};
  return {node, State::Exited, anyTray(&Tray::fails) ? 1 : 0, {}, "/jobs/log"};
}

std::vector<NodeRun> MemoryTrays::launch(const Job& job) {
  const std::scoped_lock lock(mutex_);
  if (!runs.contains(job.id) || runs.at(job.id).removed) {
    std::ranges::copy_if(job.nodes, std::back_inserter(overlaps),
                         [&](const auto& node) { return isLoaded(node); });
    runs.insert_or_assign(job.id, Run{job, clock_.now()});
  }
  std::vector<NodeRun> states;
  states.reserve(job.nodes.size());
  for (const auto& node : job.nodes) states.push_back(stateOf(runs.at(job.id), node));
  return states;
}

std::vector<NodeRun> MemoryTrays::look(const Job& job) {
  const std::scoped_lock lock(mutex_);
  std::vector<NodeRun> states;
  for (const auto& node : job.nodes) {
    states.push_back(runs.contains(job.id) ? stateOf(runs.at(job.id), node) : NodeRun{node});
    if (trays.at(node).silentUnderLoad)
      states.back() = {node, NodeRun::State::Unreachable, 0, "no route"};
  }
  return states;
}

std::vector<NodeRun> MemoryTrays::stop(const Job& job) {
  const std::scoped_lock lock(mutex_);
  const auto silent = [&](const auto& node) { return trays.at(node).silentUnderLoad; };
  if (const auto run = runs.find(job.id);
      run != runs.end() && !std::ranges::all_of(job.nodes, silent)) {
    run->second.stopped = true;
  }
  return look(job);
}

void MemoryTrays::readLog(const Job& /*job*/, const std::string& node,
                          const std::function<void(std::string_view)>& consume) {
  consume("the last words of " + node + "\x1b[31m\n");
}

void MemoryTrays::remove(const Job& job, bool keepLogs) {
  const std::scoped_lock lock(mutex_);
  if (const auto run = runs.find(job.id); run != runs.end()) run->second.removed = !keepLogs;
}

HostReader::Host MemoryTrays::readHost(const std::string& device) {
  return trays.at(device).host;
}

std::vector<Sensors::Reading> MemoryTrays::readSensors(const std::string& device) {
  const std::scoped_lock lock(mutex_);
  const Tray& tray = trays.at(device);
  if (!isLoaded(device))
    return {tray.whenIdle.value_or(Reading{Reading::Kind::Temperature, "GPU", 30})};
  if (tray.blindUnderLoad) throw Error("it timed out");
  return {tray.underLoad.value_or(Reading{Reading::Kind::Temperature, "GPU", 70})};
}

Lab::Lab(const std::string& moreBurnIn)
    : site(loadBesideSite(
          document("RackModel", "six",
                   "{compute: {count: 6, gpusPerTray: 4, builder: nvidia-gb200}}") +
          document("Rack", "r[1-2]",
                   "{model: six, compute: {bmc: '10.0.{rack}.[1-6]', host: '10.1.{rack}.[1-6]'}}") +
          document("BurnIn", "own",
                   "{suite: none, minimumTrays: 5, " + moreBurnIn +
                       "stages: ["
                       "{name: alone, check: command, command: [alone]},"
                       "{name: together, check: command, command: [together], scope: rack},"
                       "{name: across, check: command, command: [across], scope: site}]}"))),
      store_(openStore("alice")) {
  for (const auto& device : site.inventory.devices()) world.trays[device.name];
}

Environment Lab::environment(const Providers& providers, Store& state) {
  return {site, providers, state, clock, secrets_, interrupts, &hungUp, simulated};
}

std::set<std::string> Lab::everyTray() const {
  std::set<std::string> names;
  for (const auto& device : site.inventory.devices()) names.insert(device.name);
  return names;
}

std::unique_ptr<Store> Lab::openStore(const std::string& who) const {
  return state::openSqliteStore(folder_.path(), leaseClock_, who);
}

Plan Lab::plan() {
  interrupts = 0;
  return planLive(everyTray(), environment(Providers({&world}), *store_));
}

Plan Lab::planAgain() {
  interrupts = 0;
  return planBurnIn(everyTray(), environment(Providers({&world}), *store_), true);
}

RunResult Lab::run(const Plan& plan, const EventSink& events, Store* other) {
  Providers providers({&world});
  const Environment all = environment(providers, other != nullptr ? *other : *store_);
  const auto runner = burn_in::makeRunner(all);
  providers = Providers({&world, runner.get()});
  return execute(plan, all, [&](const Event& event) {
    if (events) events(event);
  });
}

bool Lab::applyAndKill(int moment) {
  const Plan planned = plan();
  MortalStore mortal(openStore("bob"), moment);
  try {
    run(planned, {}, &mortal);
  } catch (const StoreError&) {
    return true;
  }
  return false;
}

std::string Lab::traysThatAre(burn_in::Standing standing) {
  Names names;
  for (const auto& tray : everyTray()) {
    if (standingOf(tray).standing == standing) names.push_back(tray);
  }
  return joined(foldNames(names), ",");
}

burn_in::TrayAcceptance Lab::standingOf(const std::string& tray) {
  return burn_in::acceptanceOf({&site.inventory.at(tray)}, site, *store_, simulated, false)
      .racks.front()
      .trays.front();
}

EventSink whenTesting(const std::string& stage, std::function<void()> action) {
  return [summary = "burn-in " + stage, once = std::move(action)](const Event& event) mutable {
    if (once && event.kind == Event::Kind::Started && event.step->summary == summary) {
      std::exchange(once, {})();
    }
  };
}

bool says(const std::string& text, std::string_view part) {
  return text.find(part) != std::string::npos;
}

}  // namespace rackform::testing
