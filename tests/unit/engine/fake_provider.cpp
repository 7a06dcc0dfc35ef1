#include "tests/unit/engine/fake_provider.hpp"

#include <algorithm>

#include "engine/contract/enum_names.hpp"

namespace rackform::testing {
namespace {

std::string wantedBy(const Step& step, const Attempt& attempt) {
  return valueOf(attempt.inputs.contains("value") ? attempt.inputs : step.arguments, "value");
}

bool hasTaken(const FakeDevice& device, const std::string& key, const std::string& value) {
  if (key == kAux) return device.staged.empty();
  if (key == kRestart) {
    return std::ranges::none_of(device.staged, [](const auto& one) {
      return one.second.activation == Activation::BmcRestart;
    });
  }
  return valueOf(device.live, key) == value || device.staged.contains(key);
}

std::optional<Report> progressOf(const FakeDevice& device, const Step& step, Time now) {
  const auto write = std::ranges::find(device.running, step.arguments.at("key"), &Write::key);
  if (write == device.running.end()) return std::nullopt;
  return Report::running("task", write->ends - now);
}

}  // namespace

Wish firmware() {
  return {.key = "fw", .activation = Activation::AuxCycle, .takes = 10min, .bundle = "digest"};
}

Step setStep(const std::string& owner, const std::string& device, const Wish& wish) {
  return {.id = device + "/" + wish.key,
          .owner = owner,
          .verb = "set",
          .summary = "set " + wish.key,
          .targets = {device},
          .arguments = {{"key", wish.key},
                        {"value", wish.value},
                        {"activation", std::string(enumName(wish.activation))}},
          .claims = {{.pool = "writes to " + device}},
          .estimate = wish.takes};
}

void FakeProvider::want(const Lines& devices, const Wish& wish) {
  for (const auto& device : devices) wishes[device].push_back(wish);
}

std::vector<Resource> FakeProvider::declare() const {
  std::vector<Resource> resources;
  for (const auto& [device, wanted] : wishes) {
    resources.push_back({.owner = name_, .device = device, .hosted = bootTime.has_value()});
    if (needs.contains(device)) resources.back().needs = needs.at(device);
  }
  return resources;
}

FakeDevice& FakeProvider::reach(const std::string& device) {
  FakeDevice& found = world_[device];
  if (found.dead && !schedules) throw Unreachable("no answer", {});
  if (bootTime &&
      (found.live[kPower] != "on" || world_.clock.now() < found.poweredOnAt + *bootTime)) {
    throw Unreachable("its host is not up", {});
  }
  return found;
}

Observation FakeProvider::observe(const Resource& resource, Depth /*depth*/) {
  const std::scoped_lock lock(world_.mutex);
  const FakeDevice& device = reach(resource.device);
  if (!unlockedBy.empty() && !device.live.contains(unlockedBy)) {
    return {.state = Observation::State::NotYetObservable, .detail = FakeDevice{}};
  }
  return {.facts = {.power = device.live.at(kPower) == "on" ? Power::On : Power::Off,
                    .leak = device.leak},
          .detail = device};
}

Observation FakeProvider::assumeFactory(const Resource& /*resource*/) const {
  return {.detail = FakeDevice{}};
}

Step FakeProvider::verifyStep(const std::string& device, const Wish& wish) const {
  Step step = setStep(name_, device, wish);
  step.id += "/verify";
  step.verb = "verify";
  step.summary = "verify " + wish.key;
  step.claims = {};
  step.estimate = 0s;
  step.writes = false;
  return step;
}

Change FakeProvider::changeFor(const std::string& device, const Wish& wish,
                               const FakeDevice& seen) const {
  const std::string from = valueOf(seen.live, wish.key);
  Change change{.key = wish.key,
                .fields = {{wish.key, from, wish.value}},
                .activation = wish.activation,
                .afterWritten = wish.afterWritten,
                .afterActive = wish.afterActive,
                .rackWide = wish.rackWide,
                .bundle = wish.bundle,
                .replacesHost = wish.replacesHost,
                .lostAtBoot = wish.lostAtBoot};
  if (wish.key == kPower) change.leavesHost = wish.value == "on" ? Power::On : Power::Off;
  if (wish.activation != Activation::None) change.verify = verifyStep(device, wish);
  if (!seen.staged.contains(wish.key)) {
    Step& write = change.write.emplace(setStep(name_, device, wish));
    write.expected = {{"value", from}};
    if (wish.adjust) wish.adjust(write);
  }
  return change;
}

Diff FakeProvider::diff(const Resource& resource, const Observation& observation) const {
  const auto& seen = std::any_cast<const FakeDevice&>(observation.detail);
  const bool locked = observation.state == Observation::State::NotYetObservable;
  Diff diff;
  if (!seen.leak.empty()) diff.obstacle = {Outcome::Blocked, "leak detector " + seen.leak};
  for (const auto& wish : wishes.at(resource.device)) {
    if (valueOf(seen.live, wish.key) == wish.value || (locked && wish.key != unlockedBy)) continue;
    diff.changes.push_back(changeFor(resource.device, wish, seen));
  }
  if (schedules && seen.live.at(kDrained) == "yes") {
    Step stillDrained = verifyStep(resource.device, {.key = kDrained, .value = "yes"});
    diff.changes.push_back({.key = kDrained, .verify = stillDrained, .disturbs = true});
  }
  return diff;
}

Report FakeProvider::check(const Step& step, const Attempt& attempt) {
  const std::scoped_lock lock(world_.mutex);
  if (world_.onCall) world_.onCall("check", step);
  const FakeDevice& device = reach(step.targets.front());
  const std::string& key = step.arguments.at("key");
  const std::string found = valueOf(device.live, key);
  const std::string wanted = wantedBy(step, attempt);

  Report done = Report::done();
  done.outputs = {{"receipt", step.targets.front() + ":" + key}};
  done.yields = step.forecast;
  if (!done.yields.empty()) return done;
  if (step.verb == "verify") return found == wanted ? done : Report::failed("it is not in effect");
  if (auto running = progressOf(device, step, world_.clock.now())) return *running;
  if (hasTaken(device, key, wanted)) return done;
  if (step.expected.contains("value") && step.expected.at("value") != found) {
    return Report::movedOn("it is now '" + found + "'");
  }
  if (!device.leak.empty() && step.authority != Step::Authority::Emergency)
    return Report::ended({Outcome::Blocked, "leak detector " + device.leak});
  return Report::ready();
}

Report FakeProvider::start(const Step& step, const Attempt& attempt) {
  const std::scoped_lock lock(world_.mutex);
  if (world_.onCall) world_.onCall("start", step);
  FakeDevice& device = reach(step.targets.front());
  const Time now = world_.clock.now();
  device.running.push_back({step.targets.front(), step.arguments.at("key"), wantedBy(step, attempt),
                            enumNamed<Activation>(step.arguments.at("activation")), now,
                            now + step.estimate});
  world_.log.push_back(device.running.back());
  return Report::running("task", step.estimate);
}

Report FakeProvider::poll(const Step& step, const Attempt& /*attempt*/) {
  const std::scoped_lock lock(world_.mutex);
  return progressOf(reach(step.targets.front()), step, world_.clock.now()).value_or(Report::done());
}

std::vector<Capability*> FakeProvider::capabilitiesOf(const std::string& device) {
  std::vector<Capability*> offered;
  if (powers) offered = {static_cast<PowerControl*>(this), static_cast<Controls*>(this)};
  if (schedules && device.find("-c") != std::string::npos) {
    offered.push_back(static_cast<WorkScheduler*>(this));
  }
  return offered;
}

std::vector<Step> FakeProvider::activate(const std::string& device, Activation activation,
                                         std::optional<Power> host,
                                         const std::string& prefix) const {
  std::vector<Step> steps;
  const auto add = [&](const char* key, const std::string& value, Duration takes) {
    Step step = setStep(name_, device, {.key = key, .value = value, .takes = takes});
    step.id = prefix + "/" + key + "-" + value;
    step.disruption = activation;
    step.boots = value == "on";
    if (!step.boots) step.cuts = {device};
    step.completes = !steps.empty();
    if (!steps.empty()) step.after = {steps.back().id};
    steps.push_back(std::move(step));
  };
  if (activation == Activation::BmcRestart) {
    add(kRestart, "bmc", 2min);
    return steps;
  }
  if (host != Power::Off) add(kPower, "off", 20s);
  if (activation == Activation::AuxCycle) add(kAux, "cycle", 3min);
  add(kPower, "on", 1min);
  return steps;
}

PowerControl::Flashing FakeProvider::flashing(const std::string& device) {
  const std::scoped_lock lock(world_.mutex);
  return world_[device].flashing;
}

Step FakeProvider::switchPower(const std::string& device, Power to, bool /*atOnce*/,
                               const std::string& id) const {
  Step step = setStep(name_, device, {.key = kPower, .value = to == Power::On ? "on" : "off"});
  step.id = id;
  return step;
}

Step FakeProvider::locate(const std::string& device, bool /*lit*/,
                          const std::string& /*id*/) const {
  throw Error(device + " has no LED");
}

Step FakeProvider::bootOnce(const std::string& device, NetworkBoot /*from*/,
                            const std::string& /*id*/) const {
  throw Error(device + " cannot boot from the network");
}

Step FakeProvider::drain(const std::string& device) const {
  Step step = setStep(name_, device, {.key = kDrained, .value = "yes", .takes = 30s});
  step.id = device + "/drain";
  return step;
}

Step FakeProvider::release(const std::string& device) const {
  Step step = setStep(name_, device, {.key = kDrained, .value = "no", .takes = 1s});
  step.id = device + "/release";
  return step;
}

}  // namespace rackform::testing
