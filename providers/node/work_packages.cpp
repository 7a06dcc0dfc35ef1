#include "engine/base/text.hpp"
#include "providers/node/work.hpp"

namespace rackform::node {
namespace {

using namespace std::chrono_literals;

const HostState::Package* installedAs(const NodeSettings::Package& package,
                                      const HostState& state) {
  const auto found = state.packages.find(package.name);
  return found == state.packages.end() ? nullptr : &found->second;
}

bool isInPlace(const NodeSettings::Package& package, const HostState& state) {
  const auto* seen = installedAs(package, state);
  if (package.absent) return seen == nullptr && !state.assumed;
  if (seen == nullptr || !seen->whole) return false;
  const std::string_view wanted = package.version;
  if (wanted.ends_with('*')) return seen->version.starts_with(wanted.substr(0, wanted.size() - 1));
  return wanted.empty() || seen->version == wanted;
}

std::string describePackage(const HostState::Package* seen) {
  if (seen == nullptr) return "absent";
  return seen->version + (seen->whole ? "" : ", half installed");
}

/// A package's version without its epoch and its revision, which is how the module shows it.
std::string upstreamOf(const std::string& version) {
  const std::string rest = version.substr(version.find(':') + 1);
  return rest.substr(0, rest.rfind('-'));
}

/// Returns whether its package must be installed.
bool compareDriver(const ManagedNode& node, const HostState& state, Work& work) {
  const NodeSettings::Package& driver = *node.settings->driver;
  const std::string wanted = upstreamOf(driver.version);
  const std::string loaded(trimmed(state.text(kernel::kDriverVersion)));
  const bool installs = !node.stateless && !isInPlace(driver, state);
  if (!installs && loaded == wanted && !state.has(marks::kNewDriver)) return false;

  work.activation = Activation::Reboot;
  if (installs) {
    work.fields.push_back(
        {"packages." + driver.name, describePackage(installedAs(driver, state)), driver.version});
    work.disturbing.insert(work.fields.back().field);
  }
  // Another build of the same version would look as if it were loaded already.
  if (installs && loaded == wanted) work.mark(marks::kNewDriver);
  const std::string from = loaded == wanted ? loaded + ", another build" : loaded;
  work.fields.push_back({"driver", loaded.empty() ? "not loaded" : from, wanted});
  return installs;
}

}  // namespace

/// One transaction, so that apt settles the driver and the packages that must match it together.
void comparePackages(const ManagedNode& node, const HostState& state, Work& packages, Work& boot) {
  const NodeSettings& settings = *node.settings;
  on_host::Arguments names;
  Duration takes{0};
  bool onlyAdds = true;
  for (const auto& package : settings.packages) {
    const auto* seen = installedAs(package, state);
    if (isInPlace(package, state)) {
      // Named, so that the others cannot move it. Naming one with no version would upgrade it.
      if (!package.version.empty()) names.push_back(package.name + "=" + seen->version);
      continue;
    }
    const std::string wanted = package.version.empty() ? "present" : package.version;
    packages.fields.push_back(
        {"packages." + package.name, describePackage(seen), package.absent ? "absent" : wanted});
    names.push_back(package.absent ? package.name + "-" : on_host::aptName(package));
    takes += 10s;
    if (seen == nullptr && !package.absent) continue;
    packages.disturbing.insert(packages.fields.back().field);
    onlyAdds = false;
  }
  if (settings.driver) {
    if (compareDriver(node, state, node.stateless ? boot : packages)) {
      names.push_back(on_host::aptName(*settings.driver));
      takes += 3min;  // Most of it builds the module.
      onlyAdds = false;
    } else if (isInPlace(*settings.driver, state)) {
      names.push_back(settings.driver->name + "=" + installedAs(*settings.driver, state)->version);
    }
  }
  if (takes == 0s) return;

  // The first finishes what a power cut interrupted, and one dead repository need not stop us.
  packages.run({"env", "DEBIAN_FRONTEND=noninteractive", "dpkg", "--force-confold", "--configure",
                "--pending"},
               1s, true);
  packages.run(on_host::aptGet({"update"}), 15s, true);
  names.insert(names.begin(), {"install", onlyAdds ? "--no-remove" : "--allow-downgrades"});
  packages.run(on_host::aptGet(names), takes);
}

}  // namespace rackform::node
