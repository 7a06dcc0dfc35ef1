#include "providers/redfish/redfish_provider.hpp"

#include <mutex>
#include <set>
#include <unordered_map>

#include "providers/clients/artifacts_bundles.hpp"
#include "providers/redfish/diff_machine.hpp"
#include "providers/redfish/make_steps.hpp"
#include "providers/redfish/observe_machine.hpp"
#include "providers/redfish/read_identity.hpp"
#include "providers/redfish/read_logs.hpp"
#include "providers/redfish/sensor_reader.hpp"
#include "providers/redfish/shelf_turns.hpp"
#include "providers/redfish/steps.hpp"
#include "providers/redfish/tasks.hpp"

namespace rackform::redfish {
namespace {

Step withId(Step step, const std::string& id) {
  step.id = id;
  return step;
}

class RedfishProvider final : public Provider,
                              public PowerControl,
                              public Controls,
                              public LogSource,
                              public Sensors {
 public:
  RedfishProvider(const Site& site, Secrets& secrets, Notes& notes, const Clock& clock,
                  double timeScale)
      : site_(site),
        context_{site, http_, secrets, notes, clock, timeScale},
        shelfTurns_(site, clock) {
    for (const auto& device : site.inventory.devices()) {
      if (device.lifecycle == Lifecycle::Active && device.hasBmc())
        slots_[device.name].device = &device;
    }
  }

  std::string_view name() const override { return kProviderName; }

  std::vector<Resource> declare() const override {
    std::vector<Resource> resources;
    for (const auto& device : site_.inventory.devices()) {
      if (slots_.contains(device.name)) resources.push_back({kProviderName, device.name});
    }
    return resources;
  }

  Observation observe(const Resource& resource, Depth depth) override {
    return withBmc(resource.device, [&](Bmc& bmc) { return observeMachine(bmc, depth); });
  }

  Observation assumeFactory(const Resource& resource) const override {
    const MachineIntent& intent = site_.machines.at(resource.device);
    const auto builder = site_.builders.find(intent.assumedBuilder());
    // Its power is left unknown, so that a deferred plan's bounds cover either.
    return {.detail = MachineState{
                .assumed = true,
                .credential = "factory",
                .builder = builder == site_.builders.end() ? nullptr : &builder->second}};
  }

  Diff diff(const Resource& resource, const Observation& observation) const override {
    return diffMachine(site_, site_.inventory.at(resource.device), observation);
  }

  void preflight(const std::vector<const Step*>& steps) override {
    std::set<const Bundle*> verified;
    for (const Step* step : steps) {
      verbNamed(step->verb);
      for (const auto& account : site_.machines.at(step->targets.at(0)).accounts) {
        if (step->verb == verb::kAccount) context_.secrets.reveal(account.password);
      }
      if (step->verb != verb::kFlash) continue;
      const Bundle& bundle = bundleOf(site_, *step);
      if (verified.insert(&bundle).second) obtainBundle(bundle);
    }
  }

  Report check(const Step& step, const Attempt& attempt) override {
    Report report = call(&Verb::check, step, attempt);
    if (!flashesShelf(step)) return report;
    if (report.state == Report::State::Done) shelfTurns_.end(step);
    if (report.state != Report::State::Ready || attempt.stage != Attempt::Stage::Fresh)
      return report;
    const auto supplies = [&](const std::string& shelf) { return shelfSupplies(shelf, step); };
    return shelfTurns_.ask(step, attempt, supplies).value_or(std::move(report));
  }
  Report start(const Step& step, const Attempt& attempt) override {
    return call(&Verb::start, step, attempt);
  }
  Report poll(const Step& step, const Attempt& attempt) override {
    return call(&Verb::poll, step, attempt);
  }

  void leave(const std::string& device) override {
    const auto slot = slots_.find(device);
    if (slot == slots_.end()) return;
    const std::scoped_lock lock(slot->second.mutex);
    if (const auto bmc = std::move(slot->second.bmc)) {
      bmc->session().logout();
      bmc->session().link().disconnect();
    }
  }

  std::vector<Capability*> capabilitiesOf(const std::string& device) override {
    const auto slot = slots_.find(device);
    if (slot == slots_.end()) return {};
    std::vector<Capability*> offered{static_cast<PowerControl*>(this), static_cast<Controls*>(this),
                                     static_cast<LogSource*>(this)};
    if (slot->second.device->role == Role::Compute) offered.push_back(static_cast<Sensors*>(this));
    return offered;
  }

  std::vector<Reading> readSensors(const std::string& device) override {
    return withBmc(device, [&](Bmc& bmc) {
      auto& reader = slots_.at(device).sensors;
      if (!reader) reader = std::make_unique<SensorReader>();
      return reader->read(bmc);
    });
  }

  std::vector<Step> activate(const std::string& device, Activation activation,
                             std::optional<Power> host, const std::string& prefix) const override {
    return activationSteps(site_, site_.inventory.at(device), activation, host, prefix, 1);
  }

  Step switchPower(const std::string& device, Power to, bool atOnce,
                   const std::string& id) const override {
    const Device& target = site_.inventory.at(device);
    return withId(to == Power::On ? powerOnStep(site_, target, "", false)
                                  : powerOffStep(site_, target, "", atOnce),
                  id);
  }

  Step locate(const std::string& device, bool lit, const std::string& id) const override {
    return withId(locateStep(site_.inventory.at(device), lit), id);
  }

  Step bootOnce(const std::string& device, NetworkBoot from, const std::string& id) const override {
    return withId(bootOnceStep(site_.inventory.at(device), from), id);
  }

  std::string bootStage(const std::string& device) override {
    return withBmc(device, [](Bmc& bmc) { return bootProgressOf(bmc.system()).stage; });
  }

  std::vector<std::string> collectLogs(const std::string& device, const Sink& sink) override {
    return withBmc(device, [&](Bmc& bmc) { return readLogs(bmc, sink); });
  }

  Flashing flashing(const std::string& device) override {
    return withBmc(device, [](Bmc& bmc) -> Flashing {
      const auto service = bmc.find(bmc.rootLink("UpdateService")).value_or(nullptr);
      if (JsonView(service)["Status"]["State"].view() == "Updating")
        return {Flashing::State::Yes, "its update service says so"};
      const auto tasks = readTasks(bmc);
      if (!tasks) return {Flashing::State::Unknown, "its tasks cannot be read", kLongestFlash};
      const Task* update = runningUpdate(*tasks);
      return update == nullptr ? Flashing{} : Flashing{Flashing::State::Yes, update->uri};
    });
  }

 private:
  /// One request at a time goes to a BMC, over one login.
  struct Slot {
    const Device* device = nullptr;
    std::mutex mutex;
    std::unique_ptr<Bmc> bmc;
    std::unique_ptr<SensorReader> sensors;
  };

  template <typename Use>
  std::invoke_result_t<Use, Bmc&> withBmc(const std::string& device, const Use& use) {
    const auto found = slots_.find(device);
    if (found == slots_.end()) throw Error(device + " is not an active device of this site");
    Slot& slot = found->second;
    const std::scoped_lock lock(slot.mutex);
    if (!slot.bmc) slot.bmc = std::make_unique<Bmc>(context_, *slot.device);
    slot.bmc->session().link().beginReading();
    return use(*slot.bmc);
  }

  bool flashesShelf(const Step& step) const {
    return step.verb == verb::kFlash &&
           site_.inventory.at(step.targets.at(0)).role == Role::PowerShelf;
  }

  bool shelfSupplies(const std::string& shelf, const Step& flash) {
    if (shelf == flash.targets.at(0)) return withBmc(shelf, suppliesItsRack);
    const auto supplies = withBmc(shelf, [](Bmc& bmc) {
      try {
        return suppliesItsRack(bmc);
      } catch (const Error&) {
        return false;
      }
    });
    leave(shelf);  // The run does so only for its own targets.
    return supplies;
  }

  Report call(Report (*Verb::*phase)(const Call&), const Step& step, const Attempt& attempt) {
    const auto handler = verbNamed(step.verb).*phase;
    if (handler == nullptr) throw Error("the step '" + step.verb + "' cannot go on from here");
    try {
      Report report = withBmc(step.targets.at(0), [&](Bmc& bmc) {
        // New firmware, or a boot, may bring other sensors and thresholds.
        if (phase == &Verb::start) slots_.at(bmc.device().name).sensors.reset();
        return handler({bmc, step, attempt});
      });
      if (report.state == Report::State::Ended && flashesShelf(step)) shelfTurns_.end(step);
      return report;
    } catch (const PasswordChangeRequired&) {
      // It has been reset since the earlier run, and its survey starts from there.
      if (step.carriedFrom) return Report::ready();
      throw;
    }
  }

  const Site& site_;
  http::Client http_;
  Context context_;
  ShelfTurns shelfTurns_;
  std::unordered_map<std::string, Slot> slots_;
};

}  // namespace

std::unique_ptr<Provider> makeProvider(const Site& site, Secrets& secrets, Notes& notes,
                                       const Clock& clock, double timeScale) {
  return std::make_unique<RedfishProvider>(site, secrets, notes, clock, timeScale);
}

}  // namespace rackform::redfish
