#include "cli/workspace.hpp"

#include <fmt/format.h>
#include <pwd.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <optional>

#include "cli/bundles.hpp"
#include "cli/local_machine.hpp"
#include "cli/signals.hpp"
#include "cli/simulation.hpp"
#include "cli/views/output.hpp"
#include "engine/base/files.hpp"
#include "engine/base/names.hpp"
#include "engine/base/shared_clock.hpp"
#include "engine/kinds/load_site.hpp"
#include "engine/plan/supply.hpp"
#include "engine/workflows/burn_in/quarantine.hpp"
#include "engine/workflows/burn_in/runner.hpp"
#include "engine/workflows/burn_in/suite.hpp"
#include "engine/workflows/nvlink/runner.hpp"
#include "engine/workflows/reconcile.hpp"
#include "providers/boot/boot_provider.hpp"
#include "providers/clients/site_secrets.hpp"
#include "providers/cumulus/cumulus_provider.hpp"
#include "providers/dhcp/dhcp_provider.hpp"
#include "providers/infiniband/infiniband_provider.hpp"
#include "providers/node/node_provider.hpp"
#include "providers/nvos/nvos_provider.hpp"
#include "providers/redfish/redfish_provider.hpp"
#include "providers/state/sqlite_store.hpp"

namespace rackform::cli {
namespace {

namespace fs = std::filesystem;

class NoNotes final : public Notes {
 public:
  Values notes(const std::string& /*device*/) override { return {}; }
  void editNotes(const std::string& /*device*/,
                 const std::function<void(Values&)>& /*edit*/) override {}
};

class ProviderSet {
 public:
  ProviderSet(const Site& site, Secrets& secrets, Notes& notes, const Clock& clock,
              double timeScale) {
    add(redfish::makeProvider(site, secrets, notes, clock, timeScale));
    add(boot::makeProvider(site, secrets, notes, clock, providers_));
    add(node::makeSshProvider(site, secrets, notes, clock));
    add(nvos::makeProvider(site, secrets, notes, clock, providers_));
    add(dhcp::makeProvider(site, secrets, notes, clock));
    add(infiniband::makeProvider(site, secrets, notes, clock, providers_));
    add(cumulus::makeProvider(site, secrets, notes, clock, providers_));
  }

  explicit ProviderSet(std::unique_ptr<Provider> only) { add(std::move(only)); }

  void add(std::unique_ptr<Provider> provider) {
    if (!provider) return;
    auto all = providers_.all();
    all.push_back(owned_.emplace_back(std::move(provider)).get());
    providers_ = Providers(std::move(all));
  }

  const Providers& providers() const { return providers_; }

 private:
  std::vector<std::unique_ptr<Provider>> owned_;
  Providers providers_;
};

fs::path localJobsIn(const fs::path& state) {
  return fs::absolute(state / "jobs");
}

/// Shortened waits would cut the power of real hardware in mid-flash.
void requireLoopback(const Site& site) {
  for (const auto& device : site.inventory.devices()) {
    if (device.lifecycle != Lifecycle::Active) continue;
    if (!device.hasBmc()) {
      const auto& machine = site.machines.at(device.name);
      const auto& host = machine.serviceHost;
      const auto& api = machine.api;
      if ((host &&
           (host->access->jumpHost || !Endpoint{.host = host->address.host}.isLoopback())) ||
          (api && (!api->access->proxy.empty() || !api->endpoint.isLoopback()))) {
        throw Error(fmt::format("--time-scale is for simulators on loopback, and {} is on {}",
                                device.name, host ? host->address.host : api->endpoint.host));
      }
      continue;
    }
    if (const auto& os = site.machines.at(device.name).switchOs;
        os && (!os->api.isLoopback() || !os->access->proxy.empty())) {
      throw Error(fmt::format(
          "--time-scale is for simulators on loopback, and the NVOS of {} is not", device.name));
    }
    if (!site.machines.at(device.name).access->proxy.empty()) {
      throw Error("--time-scale is refused with a proxy, and " + device.name + " has one");
    }
    if (!device.bmc.isLoopback()) {
      throw Error(fmt::format("--time-scale is for simulators on loopback, and {} is at {}",
                              device.name, device.bmc.origin()));
    }
    const auto& host = site.machines.at(device.name).host;
    if (host && (host->access->jumpHost || !Endpoint{.host = host->address.host}.isLoopback())) {
      throw Error(fmt::format(
          "--time-scale is for simulators on loopback, and the host of {} is {}", device.name,
          host->access->jumpHost ? "behind a jump host" : "at " + host->address.host));
    }
  }
}

void checkFlags(const Options& options) {
  constexpr double kLargestScale = 1e6;
  if (options.timeScale && !(*options.timeScale >= 1 && *options.timeScale <= kLargestScale)) {
    throw Error("--time-scale takes a number from 1 to 1000000");
  }
  if (!options.faults.empty() && !options.sim) throw Error("--sim-fault needs --sim");
  if (options.state.find("://") != std::string::npos) {
    throw Error("--state takes a folder; this release keeps state only in SQLite");
  }
}

/// Names and racks only. A tray is named for its rack, as in r001-c07.
Inventory inventoryOf(const Statuses& statuses) {
  std::map<std::string, Rack> racks;
  std::vector<Device> devices;
  for (const auto& [name, status] : statuses) {
    const auto rack = globMatches("*-???", name) ? name.substr(0, name.size() - 4) : "";
    if (!rack.empty()) racks[rack].name = rack;
    devices.push_back({.name = name, .rack = rack});
  }
  std::vector<Rack> listed;
  listed.reserve(racks.size());
  for (auto& [name, rack] : racks) listed.push_back(std::move(rack));
  return {std::move(listed), std::move(devices)};
}

}  // namespace

struct Workspace::Wiring {
  std::optional<Site> rehearsed;
  std::unique_ptr<sim::Attachment> simulator;
  std::optional<ScaledClock> clock;
  std::unique_ptr<Secrets> secrets;
  std::optional<ProviderSet> providers;
  std::optional<Environment> environment;
};

Workspace::Workspace(Options options) : options_(std::move(options)) {
  checkFlags(options_);
  site_ = loadSite(options_.site);
  printDiagnostics(site_.warnings, "warning");
  readBundles(site_, Fetch::No);
  selected_ = site_.inventory.select(options_.targets, options_.excludes);
  if (options_.timeScale && !options_.sim) requireLoopback(site_);
}

Workspace::Workspace(Options options, Site site)
    : options_(std::move(options)), site_(std::move(site)) {}

std::unique_ptr<Workspace> Workspace::evenIfInvalid(const Options& options) {
  try {
    return std::make_unique<Workspace>(options);
  } catch (const InvalidInput& invalid) {
    const auto path = fs::absolute(options.site);
    std::unique_ptr<Workspace> workspace(
        new Workspace(options, {.directory = fs::is_directory(path) ? path : path.parent_path()}));
    if (!fs::exists(path) || !fs::exists(workspace->stateFolder())) throw;
    printDiagnostics(invalid.diagnostics(), "warning");
    workspace->site_.inventory = inventoryOf(workspace->store().statuses());
    workspace->selected_ = workspace->site_.inventory.select(options.targets, options.excludes);
    return workspace;
  }
}

std::unique_ptr<Workspace> Workspace::forBurnIn(Options options) {
  std::unique_ptr<Workspace> workspace;
  if (options.local) {
    checkFlags(options);
    if (options.state.empty()) options.state = localStateFolder().string();
    Site site = localSite(options.site.empty() ? loadBuiltIns() : loadBurnIn(options.site),
                          localJobsIn(options.state));
    workspace.reset(new Workspace(options, std::move(site)));  // NOLINT(*-owning-memory)
    workspace->selected_ = workspace->site_.inventory.select({}, {});
    // Nobody hands this machine out, so there is nothing to keep it from: it is simply tested
    // again.
    burn_in::liftQuarantine({hostName()}, workspace->store());
  } else {
    workspace = std::make_unique<Workspace>(options);
  }
  BurnIn& burnIn = workspace->site_.burnIn;
  burnIn.declared = true;
  if (!options.suite.empty()) burnIn.suite = options.suite;
  burn_in::stagesOf(burnIn.suite, workspace->site_);  // It must exist.
  return workspace;
}

Workspace::~Workspace() = default;

std::string Workspace::title() const {
  return site_.name + (simulated() ? " (simulated)" : "");
}

std::string Workspace::awaitedText() const {
  std::set<std::string> awaited;
  for (const auto& rack : site_.inventory.racks()) {
    if (rack.lifecycle == Lifecycle::Planned) awaited.insert(rack.name);
  }
  for (const auto& device : site_.inventory.devices()) awaited.erase(device.rack);
  if (awaited.empty()) return "";
  return fmt::format("Left out until an import or 'bmc' gives them addresses: {}\n",
                     folded({awaited.begin(), awaited.end()}));
}

std::set<std::string> Workspace::selectedActive() const {
  std::set<std::string> names;
  for (const Device* device : selected_) {
    if (device->lifecycle == Lifecycle::Active) names.insert(device->name);
  }
  return names;
}

std::set<std::string> Workspace::toReconcile() const {
  auto names = selectedActive();
  const auto served = std::ranges::find_if(
      selected_, [&](const Device* device) { return addressServiceOf(*device, site_) != nullptr; });
  if (served == selected_.end()) return names;
  const Device* service = addressServiceOf(**served, site_);
  if (std::ranges::count(site_.inventory.select({}, options_.excludes), service) > 0)
    names.insert(service->name);
  return names;
}

std::set<std::string> Workspace::eraseConsent() const {
  std::set<std::string> names;
  if (options_.allowErase.empty()) return names;
  for (const Device* device : site_.inventory.select(options_.allowErase, {}))
    names.insert(device->name);
  return names;
}

fs::path Workspace::stateRoot() const {
  return options_.state.empty() ? site_.directory / ".rackform" : fs::path(options_.state);
}

fs::path Workspace::stateFolder() const {
  if (options_.local) return stateRoot() / "local";
  return options_.sim ? stateRoot() / "sim" : stateRoot();
}

Store& Workspace::store() {
  if (store_) return *store_;
  store_ = state::openSqliteStore(stateFolder(), realClock_, operatorName());
  if (const auto ignore = stateRoot() / ".gitignore";
      options_.state.empty() && !fs::exists(ignore)) {
    replaceFile(ignore, "*\n");
  }
  return *store_;
}

Time Workspace::now() {
  if (wiring_ && wiring_->environment) return wiring_->environment->clock.now();
  const auto file = stateFolder() / "devices" / "clock";
  return options_.sim && fs::exists(file) ? followSharedClock(file)->now() : realClock_.now();
}

const Environment& Workspace::connect() {
  Store& state = store();
  wiring_ = std::make_unique<Wiring>();
  Wiring& wiring = *wiring_;
  const double scale = options_.timeScale.value_or(1);
  Site& site = options_.sim ? wiring.rehearsed.emplace(site_) : site_;
  if (options_.sim) wiring.simulator = rehearse(site, stateFolder(), options_);
  Clock& clock = options_.sim ? wiring.simulator->clock() : wiring.clock.emplace(scale);
  wiring.secrets = options_.sim ? standInSecrets() : openSiteSecrets();
  auto& set =
      options_.local
          ? wiring.providers.emplace(node::makeLocalProvider(site.name, localJobsIn(stateRoot())))
          : wiring.providers.emplace(site, *wiring.secrets, state, clock, scale);
  const auto& environment =
      wiring.environment.emplace(Environment{site, set.providers(), state, clock, *wiring.secrets,
                                             countInterrupts(), &hungUp(), simulated()});
  set.add(burn_in::makeRunner(environment));
  set.add(nvlink::makeRunner(environment));
  return environment;
}

const Environment& Workspace::connectToPlan() {
  if (!options_.sim && !options_.local) readBundles(site_, Fetch::IfNeeded);
  return connect();
}

Plan Workspace::planOffline() {
  NoNotes notes;
  const auto secrets = standInSecrets();
  const ProviderSet set(site_, *secrets, notes, realClock_, 1);
  return rackform::planOffline(toReconcile(), site_, set.providers());
}

std::vector<RenderedFile> Workspace::render() const {
  NoNotes notes;
  const auto secrets = standInSecrets();
  const ProviderSet set(site_, *secrets, notes, realClock_, 1);
  const auto selected = selectedActive();
  std::vector<RenderedFile> files;
  for (const Provider* provider : set.providers().all()) {
    for (const auto& resource : provider->declare()) {
      if (!selected.contains(resource.device)) continue;
      std::ranges::move(provider->render(resource), std::back_inserter(files));
    }
  }
  return files;
}

std::string hostName() {
  std::array<char, 256> host{};
  ::gethostname(host.data(), host.size() - 1);
  return host.data();
}

std::string operatorName() {
  passwd entry{};
  passwd* user = nullptr;
  std::array<char, 4096> strings{};
  ::getpwuid_r(::getuid(), &entry, strings.data(), strings.size(), &user);
  return fmt::format("{}@{}", user != nullptr ? user->pw_name : std::to_string(::getuid()),
                     hostName());
}

}  // namespace rackform::cli
