#include "providers/node/node_provider.hpp"

#include <map>

#include "engine/base/text.hpp"
#include "providers/node/diff_node.hpp"
#include "providers/node/launcher.hpp"
#include "providers/node/node_steps.hpp"
#include "providers/node/read_host.hpp"
#include "providers/node/read_logs.hpp"

namespace rackform::node {
namespace {

using Shells = std::map<std::string, std::unique_ptr<Shell>>;

/// What any host offers, whether or not a site says anything about its system.
class Hosts final : public HostReader, public HostProbe, public LogSource {
 public:
  /// `site` is null for this machine, and so is `client`.
  Hosts(const Site* site, std::unique_ptr<ssh::Client> client, Shells shells)
      : site_(site), client_(std::move(client)), shells_(std::move(shells)) {}

  Host readHost(const std::string& device) override {
    Shell& shell = shellOf(device);
    if (site_ == nullptr || site_->inventory.find(device) == nullptr) return readHostThrough(shell);
    const ManagedNode node(*site_, device);
    Host host = readHostThrough(shell, !node.bundles.empty());
    if (node.settings != nullptr) {
      host.traits["settings"] += ", node settings " + node.settings->digest.substr(0, 8);
    }
    if (node.rails) host.traits["settings"] += ", rails " + node.rails->digest.substr(0, 8);
    return host;
  }

  std::string probe(const std::string& device, const std::vector<std::string>& command) override {
    auto result = shellOf(device).run({.arguments = command});
    if (!exitedWith(result, 0)) throw Error(describeFailure(command.front(), result));
    return std::move(result.output);
  }

  std::vector<std::string> collectLogs(const std::string& device, const Sink& sink) override {
    return readLogs(shellOf(device), sink);
  }

  std::vector<Capability*> capabilitiesOf(const std::string& device) {
    if (!shells_.contains(device)) return {};
    return {&launcher_, static_cast<HostReader*>(this), static_cast<HostProbe*>(this),
            static_cast<LogSource*>(this)};
  }

  void leave(const std::string& device) const {
    if (shells_.contains(device)) shellOf(device).leave();
  }

  Shell& shellOf(const std::string& device) const {
    const auto found = shells_.find(device);
    if (found == shells_.end()) throw Error(printable(device) + " has no host address");
    return *found->second;
  }

 private:
  const Site* site_;
  std::unique_ptr<ssh::Client> client_;
  Shells shells_;
  ShellLauncher launcher_{[this](const std::string& device) -> Shell& { return shellOf(device); }};
};

class LocalProvider final : public StepOwner {
 public:
  explicit LocalProvider(Shells shells) : hosts_(nullptr, nullptr, std::move(shells)) {}

  std::string_view name() const override { return kProviderName; }
  Report check(const Step& /*step*/, const Attempt& /*attempt*/) override { throw notOurs(); }
  Report start(const Step& /*step*/, const Attempt& /*attempt*/) override { throw notOurs(); }
  Report poll(const Step& /*step*/, const Attempt& /*attempt*/) override { throw notOurs(); }
  std::vector<Capability*> capabilitiesOf(const std::string& device) override {
    return hosts_.capabilitiesOf(device);
  }

 private:
  static Error notOurs() { return Error{"the settings of this machine are not managed"}; }

  Hosts hosts_;
};

class SshProvider final : public Provider {
 public:
  SshProvider(const Site& site, Secrets& secrets, Notes& notes, const Clock& clock,
              std::unique_ptr<ssh::Client> client, Shells shells)
      : site_(site),
        secrets_(secrets),
        hosts_(&site, std::move(client), std::move(shells)),
        steps_(site, secrets, notes, clock,
               [this](const std::string& device) -> Shell& { return hosts_.shellOf(device); }) {}

  std::string_view name() const override { return kProviderName; }

  std::vector<Resource> declare() const override {
    std::vector<Resource> resources;
    for (const Device& device : site_.inventory.devices()) {
      if (!isManaged(device.name)) continue;
      resources.push_back({.owner = kProviderName, .device = device.name, .hosted = true});
    }
    return resources;
  }

  Observation observe(const Resource& resource, Depth depth) override {
    const ManagedNode node(site_, resource.device);
    Shell& shell = hosts_.shellOf(resource.device);
    HostState state = readSystem(node, shell);
    if (depth != Depth::Identity) readSettings(node, shell, secrets_, state);
    readAdapters(node, shell, state);
    Observation seen;
    for (const Adapter& adapter : state.adapters) {
      if (!adapter.running.empty()) seen.facts.firmware[adapter.id] = adapter.running;
    }
    seen.detail = std::move(state);
    return seen;
  }

  Observation assumeFactory(const Resource& /*resource*/) const override {
    return {.detail = HostState{.assumed = true}};
  }

  Diff diff(const Resource& resource, const Observation& seen) const override {
    return diffNode({site_, resource.device}, std::any_cast<const HostState&>(seen.detail));
  }

  std::vector<RenderedFile> render(const Resource& resource) const override {
    const ManagedNode node(site_, resource.device);
    if (!node.rails) return {};
    return {{resource.device, "rails.json", node.rails->config}};
  }

  void preflight(const std::vector<const Step*>& steps) override { steps_.preflight(steps); }
  Report check(const Step& step, const Attempt& now) override { return steps_.check(step, now); }
  Report start(const Step& step, const Attempt& now) override { return steps_.start(step, now); }
  Report poll(const Step& step, const Attempt& now) override { return steps_.poll(step, now); }
  void leave(const std::string& device) override { hosts_.leave(device); }

  std::vector<Capability*> capabilitiesOf(const std::string& device) override {
    auto offered = hosts_.capabilitiesOf(device);
    if (!offered.empty()) offered.push_back(&steps_);
    return offered;
  }

 private:
  bool isManaged(const std::string& device) const {
    return site_.machines.contains(device) && ManagedNode(site_, device).managed();
  }

  const Site& site_;
  Secrets& secrets_;
  Hosts hosts_;
  NodeSteps steps_;
};

}  // namespace

std::unique_ptr<Provider> makeSshProvider(const Site& site, Secrets& secrets, Notes& notes,
                                          const Clock& clock) {
  auto client = std::make_unique<ssh::Client>(secrets, notes);
  Shells shells;
  for (const auto& [device, machine] : site.machines) {
    if (machine.host) shells[device] = makeSshShell(*client, {device, *machine.host});
  }
  return std::make_unique<SshProvider>(site, secrets, notes, clock, std::move(client),
                                       std::move(shells));
}

std::unique_ptr<Provider> makeLocalProvider(std::string device,
                                            std::filesystem::path workDirectory) {
  Shells shells;
  shells[std::move(device)] = makeLocalShell(std::move(workDirectory));
  return std::make_unique<LocalProvider>(std::move(shells));
}

}  // namespace rackform::node
