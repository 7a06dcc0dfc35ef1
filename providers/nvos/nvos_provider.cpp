#include "providers/nvos/nvos_provider.hpp"

#include <map>
#include <mutex>
#include <set>

#include "engine/domain/nvlink/cliques.hpp"
#include "providers/clients/artifacts_bundles.hpp"
#include "providers/clients/nvue_actions.hpp"
#include "providers/nvos/diff_switch.hpp"
#include "providers/nvos/hazards.hpp"
#include "providers/nvos/payload.hpp"
#include "providers/nvos/read_logs.hpp"
#include "providers/nvos/render_cluster.hpp"
#include "providers/nvos/steps.hpp"

namespace rackform::nvos {
namespace {

class NvosProvider final : public Provider,
                           public Flasher,
                           public LogSource,
                           public NvlinkController {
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

  std::vector<RenderedFile> render(const Resource& resource) const override {
    return renderCluster(context_.site, context_.site.inventory.at(resource.device));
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
    if (!aboutToWrite) return report;
    if (step.verb == verb::kEnableCluster) {
      if (auto rival = findRival(step.targets.at(0)); !rival.empty()) {
        return Report::ended({Outcome::Blocked, std::move(rival), Remedy::Explain});
      }
    }
    return findHazard(others_, step, attempt).value_or(std::move(report));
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
    // Capabilities are found by a cast, so this offers all. A second entry would offer each twice.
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

  Domain readDomain(const std::string& leader) override {
    return withSession(leader, [](SwitchSession& one) { return nvos::readDomain(one.api()); });
  }

  std::optional<nvlink::Partition> readPartition(const std::string& leader, int id) override {
    return withSession(leader,
                       [&](SwitchSession& one) { return nvos::readPartition(one.api(), id); });
  }

  std::string request(const std::string& leader, const Action& action) override {
    return withSession(leader,
                       [&](SwitchSession& one) { return requestAction(one.api(), action); });
  }

  Progress follow(const std::string& leader, const std::string& job) override {
    using State = nvue::ActionJob::State;
    const auto seen =
        withSession(leader, [&](SwitchSession& one) { return nvue::readJob(one.api(), job); });
    if (!seen) return {};
    return {seen->state == State::Running, seen->state == State::Failed ? seen->words : ""};
  }

  std::optional<Verdict> hazardOf(const std::string& leader) override {
    const auto hazard = findHazard(others_, {.id = leader + "/nvlink", .targets = {leader}},
                                   {.firstLook = context_.clock.now()});
    if (hazard && hazard->state != Report::State::Ended) {
      throw Unreachable(hazard->verdict.reason, {.retryAfter = hazard->delay});
    }
    return hazard ? std::optional(hazard->verdict) : std::nullopt;
  }

 private:
  /// Whether a GPU of the rack has been given its place by some controller.
  bool hasJoinedGpus(const std::string& rack) const {
    for (const Device* tray : context_.site.inventory.devicesIn(rack, Role::Compute)) {
      auto* host = others_.capability<HostProbe>(tray->name);
      if (host == nullptr || tray->lifecycle != Lifecycle::Active) continue;
      try {
        const auto gpus = nvlink::parseGpus(host->probe(tray->name, nvlink::gpuQuery()));
        if (std::ranges::any_of(gpus, [](auto& gpu) { return !gpu.cluster.empty(); })) return true;
      } catch (const Error&) {  // NOLINT(bugprone-empty-catch)
        // A host that is silent says nothing either way.
      }
    }
    return false;
  }

  /// Why enabling the cluster here might give the rack two controllers. Empty if it would not.
  std::string findRival(const std::string& leader) {
    const std::string& rack = context_.site.inventory.at(leader).rack;
    std::string silent;
    for (const Device* other : context_.site.inventory.devicesIn(rack, Role::Switch)) {
      if (other->name == leader || !slots_.contains(other->name)) continue;
      try {
        const bool runs = withSession(other->name, [](SwitchSession& session) {
          const Login& login = session.login();
          return !(login.expired && login.credential == Credential::Factory) &&
                 readController(session.api()).state != Controller::State::Disabled;
        });
        if (runs) return other->name + " already runs this rack's NVLink controller";
      } catch (const Error&) {
        silent = other->name;
        if (valueOf(context_.notes.notes(silent), kRunsControllerNote).empty()) continue;
        return silent + " ran this rack's NVLink controller, and cannot be read; if it is gone " +
               "for good, give it the lifecycle rma";
      }
    }
    if (silent.empty() || !hasJoinedGpus(rack)) return {};
    return "the rack's GPUs already have a controller, which may be on " + silent +
           ", and that cannot be read";
  }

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
