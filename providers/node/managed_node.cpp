#include "providers/node/managed_node.hpp"

#include "engine/contract/node_image.hpp"
#include "engine/contract/provider.hpp"

namespace rackform::node {

ManagedNode::ManagedNode(const Site& of, const std::string& name)
    : site(of), device(of.inventory.at(name)) {
  const MachineIntent& machine = site.machines.at(name);
  if (!machine.host || (device.role != Role::Compute && device.role != Role::Server)) return;
  settings = machine.settings.get();
  rails = on_host::railsOf(site, device);
  bundles = bundlesFor(site, device, Route::Host);
  stateless = machine.image && machine.image->stateless;
  root = machine.host->access->username == "root";
}

bool ManagedNode::managed() const {
  return device.lifecycle == Lifecycle::Active &&
         (settings != nullptr || rails || !bundles.empty()) &&
         site.machines.at(device.name).power != Power::Off;
}

/// Through env, a missing program has its own exit code under sudo too.
on_host::Arguments ManagedNode::asRoot(const on_host::Arguments& command) const {
  on_host::Arguments whole{"env", "LC_ALL=C"};
  if (!root) whole.insert(whole.begin(), {"sudo", "-n"});
  whole.insert(whole.end(), command.begin(), command.end());
  return whole;
}

process::Result ManagedNode::read(Shell& shell, const on_host::Arguments& command) const {
  constexpr std::size_t kLargestReading = std::size_t{16} << 20U;  // Thousands of pods' mounts.
  process::Result result =
      shell.run({.arguments = asRoot(command), .maxOutputBytes = kLargestReading});
  if (result.ending != process::Result::Ending::Exited) {
    throw Unreachable(describeFailure(command.front(), result), {});
  }
  return result;
}

}  // namespace rackform::node
