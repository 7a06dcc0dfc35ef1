#include "providers/node/node_provider.hpp"

#include <map>

#include "engine/base/text.hpp"
#include "providers/node/launcher.hpp"
#include "providers/node/read_host.hpp"

namespace rackform::node {
namespace {

using Shells = std::map<std::string, std::unique_ptr<Shell>>;

/// It has no resources and no steps: it only offers capabilities.
class NodeProvider final : public Provider, public HostReader {
 public:
  NodeProvider(std::unique_ptr<ssh::Client> client, Shells shells)
      : client_(std::move(client)), shells_(std::move(shells)) {}

  std::string_view name() const override { return "node"; }
  std::vector<Resource> declare() const override { return {}; }
  Observation observe(const Resource& /*resource*/, Depth /*depth*/) override { throw notOurs(); }
  Observation assumeFactory(const Resource& /*resource*/) const override { throw notOurs(); }
  Diff diff(const Resource& /*resource*/, const Observation& /*seen*/) const override {
    throw notOurs();
  }
  Report check(const Step& /*step*/, const Attempt& /*attempt*/) override { throw notOurs(); }
  Report start(const Step& /*step*/, const Attempt& /*attempt*/) override { throw notOurs(); }
  Report poll(const Step& /*step*/, const Attempt& /*attempt*/) override { throw notOurs(); }

  void leave(const std::string& device) override {
    if (shells_.contains(device)) shellOf(device).leave();
  }

  std::vector<Capability*> capabilitiesOf(const std::string& device) override {
    if (!shells_.contains(device)) return {};
    return {&launcher_, static_cast<HostReader*>(this)};
  }

  Host readHost(const std::string& device) override { return readHostThrough(shellOf(device)); }

 private:
  static Error notOurs() { return Error{"the node provider has no resources and no steps"}; }

  Shell& shellOf(const std::string& device) const {
    const auto found = shells_.find(device);
    if (found == shells_.end()) throw Error(printable(device) + " has no host address");
    return *found->second;
  }

  std::unique_ptr<ssh::Client> client_;  // Null for this machine.
  Shells shells_;
  ShellLauncher launcher_{[this](const std::string& device) -> Shell& { return shellOf(device); }};
};

}  // namespace

std::unique_ptr<Provider> makeSshProvider(const Site& site, Secrets& secrets, Notes& notes,
                                          const Clock& /*clock*/) {
  auto client = std::make_unique<ssh::Client>(secrets, notes);
  Shells shells;
  for (const auto& [device, machine] : site.machines) {
    if (machine.host) shells[device] = makeSshShell(*client, {device, *machine.host});
  }
  return std::make_unique<NodeProvider>(std::move(client), std::move(shells));
}

std::unique_ptr<Provider> makeLocalProvider(std::string device,
                                            std::filesystem::path workDirectory) {
  Shells shells;
  shells[std::move(device)] = makeLocalShell(std::move(workDirectory));
  return std::make_unique<NodeProvider>(nullptr, std::move(shells));
}

}  // namespace rackform::node
