#include "providers/nvos/nvos_provider.hpp"

#include <map>
#include <mutex>
#include <set>

#include "providers/clients/artifacts_bundles.hpp"
#include "providers/nvos/diff_switch.hpp"
#include "providers/nvos/hazards.hpp"
#include "providers/nvos/payload.hpp"
#include "providers/nvos/read_logs.hpp"
#include "providers/nvos/steps.hpp"

namespace rackform::nvos {
namespace {

class NvosProvider final : public Provider, public Flasher, public LogSource {
 public:
  NvosProvider(const Site& site, Secrets& secrets, Notes& notes, const Clock& clock,
               const Providers& others)
      : others_(others),
        ssh_(secrets, notes, kMostShells),
        context_{site, secrets, notes, clock, http_, ssh_} {
    for (const auto& device : site.inventory.devices()) {
      if (device.role == Role::Switch && device.lifecycle == Lifecycle::Active &&
          site.machines.at(device.name).switchOs) {
        slots_[device.name].device = &device;
      }
    }
  }

  std::string_view name() const override { return kProviderName; }

  std::vector<Resource> declare() const override {
    std::vector<Resource> resources;
    for (const auto& device : context_.site.inventory.devices()) {
      // A tray that is to stay off has no system to ask.
      if (slots_.contains(device.name) &&
          context_.site.machines.at(device.name).power != Power::Off) {
        resources.push_back({.owner = kProviderName, .device = device.name, .hosted = true});
      }
    }
    return resources;
  }

  Observation observe(const Resource& resource, Depth /*depth*/) override {
    try {
      return withSession(resource.device, observeSwitch);
    } catch (const nvue::LoggedOut&) {
      return withSession(resource.device, observeSwitch);
    }
  }

  Observation assumeFactory(const Resource& /*resource*/) const override {
    return {.detail = SwitchState{.assumed = true, .login = {Credential::Factory, true}}};
  }

  Diff diff(const Resource& resource, const Observation& observation) const override {
    return diffSwitch(context_.site, context_.site.inventory.at(resource.device), observation);
  }

  void preflight(const std::vector<const Step*>& steps) override {
    std::set<const Bundle*> verified;
    for (const Step* step : steps) {
      verbNamed(step->verb);
      if (step->verb != verb::kCopy || step->carriedFrom) continue;
      const Bundle& bundle = bundleOf(context_.site, *step);
      if (!verified.insert(&bundle).second) continue;
      obtainBundle(bundle);
      payloadOf(bundle);
    }
  }

  Report check(const Step& step, const Attempt& attempt) override {
    Report report = call(&Verb::check, step, attempt);
    const bool aboutToWrite = report.state == Report::State::Ready &&
                              attempt.stage == Attempt::Stage::Fresh && !step.carriedFrom;
    return aboutToWrite ? findHazard(others_, step, attempt).value_or(std::move(report)) : report;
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
    if (slot->second.session) slot->second.session->forgetLogin();
  }

  std::vector<Capability*> capabilitiesOf(const std::string& device) override {
    if (!slots_.contains(device)) return {};
    // Capabilities are found by a cast, so this offers both. A second entry would offer each twice.
    return {static_cast<Flasher*>(this)};
  }

  Flashing flashing(const std::string& device) override {
    try {
      return withSession(device, findInstall);
    } catch (const Error& error) {
      return {Flashing::State::Unknown, error.what(), kLongestInstall};
    }
  }

  std::vector<std::string> collectLogs(const std::string& device, const Sink& sink) override {
    try {
      return withSession(device, [&](SwitchSession& session) { return readLogs(session, sink); });
    } catch (const Error& error) {
      return {"nvos: " + context_.secrets.scrub(error.what())};
    }
  }

 private:
  // The other providers need descriptors too.
  static constexpr std::size_t kMostShells = 64;
  static constexpr std::size_t kMostIdleRequests = 32;

  /// One call at a time goes to a switch.
  struct Slot {
    const Device* device = nullptr;
    std::mutex mutex;
    std::unique_ptr<SwitchSession> session;
  };

  template <typename Use>
  std::invoke_result_t<Use, SwitchSession&> withSession(const std::string& device, const Use& use) {
    const auto found = slots_.find(device);
    if (found == slots_.end()) throw Error("the site does not manage NVOS on " + device);
    Slot& slot = found->second;
    const std::scoped_lock lock(slot.mutex);
    if (!slot.session) slot.session = std::make_unique<SwitchSession>(context_, *slot.device);
    const auto noteRefusal = [&] {
      slot.session->countRefusal();
      slot.session->forgetLogin();
    };
    try {
      return use(*slot.session);
    } catch (const nvue::LoggedOut&) {
      noteRefusal();
      throw;
    } catch (const ssh::PasswordRefused&) {
      noteRefusal();
      throw;
    }
  }

  Report call(Report (*Verb::*phase)(const Call&), const Step& step, const Attempt& attempt) {
    const auto handler = verbNamed(step.verb).*phase;
    if (handler == nullptr) throw Error("the step '" + step.verb + "' cannot go on from here");
    return withSession(step.targets.at(0), [&](SwitchSession& session) {
      // It has been reset since the earlier run, and its survey starts from there.
      const bool survivesReset = step.verb == verb::kPassword || step.verb == verb::kPowerCycle;
      if (step.carriedFrom && !survivesReset && session.login().expired) return Report::ready();
      return handler({session, step, attempt});
    });
  }

  const Providers& others_;
  http::Client http_{kMostIdleRequests};
  ssh::Client ssh_;
  Context context_;
  std::map<std::string, Slot> slots_;
};

}  // namespace

std::unique_ptr<Provider> makeProvider(const Site& site, Secrets& secrets, Notes& notes,
                                       const Clock& clock, const Providers& others) {
  return std::make_unique<NvosProvider>(site, secrets, notes, clock, others);
}

}  // namespace rackform::nvos
