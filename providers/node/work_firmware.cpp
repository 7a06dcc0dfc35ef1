#include <fmt/format.h>

#include <algorithm>

#include "engine/base/names.hpp"
#include "engine/base/text.hpp"
#include "engine/domain/versions.hpp"
#include "providers/node/work.hpp"

namespace rackform::node {
namespace {

/// An assumption: no burn has been timed.
constexpr Duration kAdapterBurnTime = std::chrono::minutes(2);

/// Empty if the bundle is not for this adapter. A key may name the adapter's model alone.
std::string versionFor(const Bundle& bundle, const Adapter& adapter) {
  if (!lowercase(adapter.model).starts_with(bundle.role)) return "";
  if (const auto own = bundle.versions.find(adapter.id); own != bundle.versions.end()) {
    return own->second;
  }
  for (const auto& [glob, version] : bundle.versions) {
    if (globMatches(glob, adapter.id) || globMatches(glob, adapter.model)) return version;
  }
  return "";
}

/// An NVL72 tray has four ConnectX, and two BlueField with GB200 or one with GB300.
Work assumedBurn(const ManagedNode& node, const Bundle& bundle) {
  const bool gb300 = lowercase(node.device.gpuModel).find("gb300") != std::string::npos ||
                     node.site.machines.at(node.device.name).assumedBuilder().ends_with("gb300");
  Work work{.actions = {{.kind = Action::Kind::Burn}}, .activation = Activation::AuxCycle};
  work.estimate += kAdapterBurnTime * (bundle.role == "connectx" ? 4 : (gb300 ? 1 : 2));
  for (const auto& [glob, version] : bundle.versions) {
    work.fields.push_back({"firmware." + glob, {}, version});
  }
  return work;
}

}  // namespace

Work firmwareWork(const ManagedNode& node, const Bundle& bundle, const HostState& state) {
  if (state.assumed) return assumedBurn(node, bundle);
  if (!state.listsAdapters || state.flint.empty()) {
    Work work = assumedBurn(node, bundle);
    work.obstacle = fmt::format("its {} firmware cannot be read: install {} on the host",
                                bundle.role, state.listsAdapters ? "mft or mstflint" : "pciutils");
    return work;
  }

  Work work;
  Action burn{.kind = Action::Kind::Burn, .command = {state.flint}};
  std::vector<std::string> others;
  for (const Adapter& adapter : state.adapters) {
    const std::string version = versionFor(bundle, adapter);
    if (version.empty()) others.push_back(adapter.id);
    const bool flashed = sameVersion(version, adapter.flashed);
    const bool running = sameVersion(version, adapter.running);
    if (version.empty() || (flashed && running)) continue;
    work.fields.push_back(
        {"firmware." + adapter.id,
         running ? adapter.running + ", and " + adapter.flashed + " is waiting" : adapter.running,
         version});
    work.activation = Activation::AuxCycle;
    if (flashed) continue;
    burn.adapters[adapter.address] = version;
    work.estimate += kAdapterBurnTime;
  }
  if (!burn.adapters.empty()) work.actions.push_back(std::move(burn));
  if (others.size() < state.adapters.size()) return work;

  work = assumedBurn(node, bundle);
  work.obstacle = fmt::format("the {} bundle is for {}, and the host has {}", bundle.role,
                              bundle.versions.empty() ? "nothing" : bundle.versions.begin()->first,
                              others.empty() ? "no such adapter" : joined(foldNames(others), ", "));
  return work;
}

}  // namespace rackform::node
