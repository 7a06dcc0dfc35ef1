#include "providers/cumulus/cumulus_provider.hpp"

#include <fmt/format.h>

#include <map>
#include <mutex>

#include "engine/contract/fabric.hpp"
#include "engine/domain/cabling/dump.hpp"
#include "providers/cumulus/cover.hpp"
#include "providers/cumulus/steps.hpp"

namespace rackform::cumulus {
namespace {

/// Unfiltered, this request can bring down a switch with many ports.
constexpr const char* kNeighboursPath =
    "/interface?include=/*/lldp/neighbor&include=/*/link/speed&include=/*/link/oper-status";

const Verb& verbNamed(const std::string& name) {
  if (name == verb::kPropose) return kProposeVerb;
  if (name == verb::kSettle) return kSettleVerb;
  if (name == verb::kSave) return kSaveVerb;
  throw Error("this release has no step '" + name + "' for Cumulus Linux");
}

class CumulusProvider final : public Provider, public LinkReader {
 public:
  CumulusProvider(const Site& site, Secrets& secrets, Notes& notes, const Clock& clock)
      : site_(site), secrets_(secrets), notes_(notes), clock_(clock) {
    for (const auto& [name, fabric] : site.fabrics) {
      if (!fabric->ethernet) continue;
      for (const auto& [device, own] : fabric->ethernet->switches) {
        if (site.inventory.at(device).lifecycle != Lifecycle::Active) continue;
        slots_.try_emplace(device, ManagedSwitch{device, *fabric->ethernet, own});
      }
    }
  }

  bool hasSwitches() const { return !slots_.empty(); }
  std::string_view name() const override { return kProviderName; }

  std::vector<Resource> declare() const override {
    std::vector<Resource> resources;
    for (const auto& device : site_.inventory.devices()) {
      if (slots_.contains(device.name))
        resources.push_back({.owner = kProviderName, .device = device.name});
    }
    return resources;
  }

  Observation observe(const Resource& resource, Depth depth) override {
    const ManagedSwitch& managed = managedSwitch(resource.device);
    return withSession(resource.device, [&](Session& session) {
      const Identity identity = session.identify();
      Observation seen{.facts = {.vendor = "NVIDIA",
                                 .model = identity.model,
                                 .serial = identity.serial,
                                 .firmware = {{"cumulus-linux", identity.release}}},
                       .detail = SwitchState()};
      if (depth != Depth::Declared) return seen;
      if (const auto own = ownRevisionOf(notes_, resource.device)) {
        seen.state = Observation::State::NotYetObservable;
        seen.reason = "an earlier run left a revision open";
        seen.detail = SwitchState{.ownRevision = own->id};
      } else if (managed.fabric.configuresSwitches) {
        seen.detail = readState(managed, identity.dialect, session);
      }
      return seen;
    });
  }

  Observation assumeFactory(const Resource& /*resource*/) const override {
    return {.detail = SwitchState{.assumed = true}};
  }

  Diff diff(const Resource& resource, const Observation& seen) const override {
    return diffSwitch(managedSwitch(resource.device),
                      std::any_cast<const SwitchState&>(seen.detail));
  }

  std::vector<RenderedFile> render(const Resource& resource) const override {
    const ManagedSwitch& managed = managedSwitch(resource.device);
    if (!managed.fabric.configuresSwitches) return {};
    const auto file = [&](const char* path, const char* releases, Dialect dialect) {
      return RenderedFile{
          resource.device, path,
          fmt::format("# What rackform sets on Cumulus Linux {}. It holds no management access:\n"
                      "# load it with `nv config patch`, and never with `replace`.\n{}",
                      releases, startupYaml(wantedConfig(managed, dialect)))};
    };
    return {file("startup.yaml", "5.15 and later", Dialect::From515),
            file("startup-5.14.yaml", "up to 5.14", Dialect::UpTo514)};
  }

  void preflight(const std::vector<const Step*>& steps) override {
    for (const Step* step : steps) verbNamed(step->verb);
    const std::scoped_lock lock(failuresMutex_);
    firstFailures_.clear();
  }

  Report check(const Step& step, const Attempt& attempt) override {
    // The survey that follows finds the revision in the notes, and ends it.
    if (step.carriedFrom) return Report::done();
    if (step.verb == verb::kPropose && step.arguments.contains(argument::kInUse) &&
        attempt.writes == 0) {
      if (auto delay = whyNotNow(managedSwitch(step.targets.at(0)), attempt))
        return std::move(*delay);
    }
    return call(&Verb::check, step, attempt);
  }
  Report start(const Step& step, const Attempt& attempt) override {
    return call(&Verb::start, step, attempt);
  }
  Report poll(const Step& step, const Attempt& attempt) override {
    return step.carriedFrom ? Report::done() : call(&Verb::poll, step, attempt);
  }

  void leave(const std::string& device) override {
    const auto slot = slots_.find(device);
    if (slot == slots_.end()) return;
    const std::scoped_lock lock(slot->second.mutex);
    if (slot->second.session) slot->second.session->disconnect();
  }

  std::vector<Capability*> capabilitiesOf(const std::string& device) override {
    if (!slots_.contains(device)) return {};
    return {static_cast<LinkReader*>(this)};
  }

  cabling::Seen readLinks(const std::string& device) override {
    return withSession(device, [&](Session& session) {
      session.identify();
      const auto ports = session.api().find(kNeighboursPath).value_or(json::object());
      auto seen = cabling::readNvueNeighbours(json::serialize(ports), device);
      if (seen.links.empty() && isIdle(session.config("applied"))) {
        throw Error("its ports are down until it is configured, so it cannot see its cables");
      }
      session.disconnect();
      return seen;
    });
  }

 private:
  static constexpr std::size_t kMostIdleRequests = 32;

  /// One call at a time goes to a switch.
  struct Slot {
    explicit Slot(ManagedSwitch asked) : managed(std::move(asked)) {}

    ManagedSwitch managed;
    std::mutex mutex;
    std::unique_ptr<Session> session;
  };

  const ManagedSwitch& managedSwitch(const std::string& device) const {
    const auto found = slots_.find(device);
    if (found == slots_.end()) throw Error("the site does not manage the switch " + device);
    return found->second.managed;
  }

  template <typename Use>
  std::invoke_result_t<Use, Session&> withSession(const std::string& device, const Use& use) {
    const std::string& name = managedSwitch(device).name;
    Slot& slot = slots_.at(name);
    const std::scoped_lock lock(slot.mutex);
    if (!slot.session) {
      slot.session = std::make_unique<Session>(name, *site_.machines.at(name).api, http_, secrets_,
                                               notes_, clock_);
    }
    try {
      return use(*slot.session);
    } catch (const nvue::LoggedOut&) {
      slot.session->forgetLogin();
      throw;
    }
  }

  Report call(Report (*Verb::*phase)(const Call&), const Step& step, const Attempt& attempt) {
    const auto handler = verbNamed(step.verb).*phase;
    if (handler == nullptr) throw Error("the step '" + step.verb + "' cannot go on from here");
    const ManagedSwitch& managed = managedSwitch(step.targets.at(0));
    Report report;
    try {
      report = withSession(managed.name, [&](Session& session) {
        return handler({managed, session, notes_, clock_.now(), step, attempt});
      });
    } catch (const Unreachable&) {
      throw;
    } catch (const Error& error) {
      report = Report::failed(error.what());
    }
    if (report.verdict.outcome == Outcome::Failed) {
      const std::scoped_lock lock(failuresMutex_);
      firstFailures_.emplace(&managed.fabric, managed.name);
    }
    return report;
  }

  /// A silent switch is no cover for `changed`, but its own silence does not show it to be idle.
  std::set<std::string> sessionsOf(const std::string& device, const std::string& changed) {
    if (!slots_.contains(device)) return {};
    try {
      return withSession(device, [](Session& session) { return session.sessionsUp(); });
    } catch (const Error&) {
      if (device == changed) throw;
      return {};
    }
  }

  /// The claims of a plan keep its own changes apart. This covers another run's, and spines that
  /// are down. It takes the others' locks, so it must not hold the switch's own.
  std::optional<Report> whyNotNow(const ManagedSwitch& managed, const Attempt& attempt) {
    if (const std::scoped_lock lock(failuresMutex_); firstFailures_.contains(&managed.fabric)) {
      return Report::ended(
          {Outcome::Stopped,
           fmt::format("the rollout stopped because {} failed", firstFailures_.at(&managed.fabric)),
           Remedy::Status});
    }
    const auto& team = managed.fabric.teams.at(managed.own.team);
    if (managed.own.tier == fabric::Tier::Leaf || team.members.size() < 2) return std::nullopt;
    std::set<std::string> changing;
    for (const auto& other : team.members) {
      const auto open = ownRevisionOf(notes_, other);
      if (other != managed.name && open && clock_.now() <= open->overBy()) changing.insert(other);
    }
    if (std::ssize(changing) >= team.atOnce)
      return Report::waiting(std::chrono::seconds(15), "others of " + team.name + " are changing");
    const std::string reason = lackOfCover(
        managed, changing, [&](const auto& device) { return sessionsOf(device, managed.name); });
    if (reason.empty()) return std::nullopt;
    if (clock_.now() < attempt.firstLook + managed.fabric.rollback)
      return Report::waiting(std::chrono::seconds(30), reason);
    return Report::ended({Outcome::Blocked, reason, Remedy::Status});
  }

  const Site& site_;
  Secrets& secrets_;
  Notes& notes_;
  const Clock& clock_;
  http::Client http_{kMostIdleRequests};
  std::map<std::string, Slot> slots_;
  std::mutex failuresMutex_;
  std::map<const EthernetIntent*, std::string> firstFailures_;  // In this run, by fabric.
};

}  // namespace

std::unique_ptr<Provider> makeProvider(const Site& site, Secrets& secrets, Notes& notes,
                                       const Clock& clock, const Providers& /*others*/) {
  auto provider = std::make_unique<CumulusProvider>(site, secrets, notes, clock);
  if (!provider->hasSwitches()) return nullptr;
  return provider;
}

}  // namespace rackform::cumulus
