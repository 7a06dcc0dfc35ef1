#include "cli/simulation.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "cli/stand_ins.hpp"
#include "engine/base/digest.hpp"
#include "engine/base/files.hpp"
#include "engine/base/names.hpp"
#include "engine/base/text.hpp"

namespace rackform::cli {
namespace {

constexpr const char* kFactoryReference = "the simulator's factory password";
constexpr const char* kLoginKeyReference = "the key to the simulator's hosts";

class StandInSecrets final : public Secrets {
 public:
  std::string reveal(const SecretRef& reference) override {
    if (reference.name == kFactoryReference) return sim::kFactoryPassword;
    if (reference.name == kLoginKeyReference) {
      static const std::string key = sim::newPrivateKey();
      return key;
    }
    const auto identity = reference.describe() + joined(reference.command, "\n");
    return "Sim-" + sha256(identity).substr(0, 12);  // A length that trays and switches both take.
  }
  std::string scrub(std::string text) const override { return text; }
};

sim::Hardware hardwareOf(const Site& site, const Device& device) {
  if (device.role == Role::Switch) return sim::Hardware::SwitchTray;
  if (device.role == Role::PowerShelf) return sim::Hardware::PowerShelf;
  if (device.role == Role::Server) return sim::Hardware::Server;
  const MachineIntent& intent = site.machines.at(device.name);
  const auto& matches = site.builders.at(intent.assumedBuilder()).matches;
  const bool supermicro = std::ranges::any_of(
      matches, [](const Builder::Match& match) { return lowercase(match.vendor) == "supermicro"; });
  return supermicro ? sim::Hardware::Gb300Tray : sim::Hardware::Gb200Tray;
}

void addFault(sim::Description& description, const Site& site, const std::string& given,
              bool burnsIn) {
  const auto colon = given.find(':');
  const auto name = given.substr(0, colon);
  std::vector<std::string> known;
  for (const auto& kind : sim::faultKinds()) known.push_back(kind.name);
  if (std::ranges::count(known, name) == 0) {
    const auto guess = nearest(name, known);
    throw Error(
        fmt::format("there is no fault '{}'; {}", name,
                    guess ? "did you mean '" + *guess + "'?" : "rackform sim --help lists them"));
  }
  if (colon == std::string::npos)
    throw Error("--sim-fault takes FAULT:DEVICE, such as " + name + ":r001-c01");
  for (const Device* device : site.inventory.select({given.substr(colon + 1)}, {})) {
    if (device->lifecycle != Lifecycle::Active) continue;
    const bool jobHangs = name == "hang" && burnsIn && device->role == Role::Compute;
    description.faults.push_back({jobHangs ? "job-hang" : name, device->name});
  }
}

void describeHosts(sim::Description& description, const BurnIn& burnIn) {
  const Network& network = burnIn.network;
  description.network = {.ethernet = network.fabric == "roce" || network.fabric == "spectrum-x",
                         .ports = network.ports,
                         .portCount = network.portsPerTray,
                         .portGbps = network.portGbps};
  for (const auto& [name, path] : burnIn.tools) description.programs[path] = name;
}

void substituteAccess(Site& site, const sim::Addresses& addresses) {
  auto devices = site.inventory.devices();
  for (auto& device : devices) {
    const auto found = addresses.find(device.name);
    const sim::Address address =
        found == addresses.end() ? sim::Address{"127.0.0.1"} : found->second;
    device.bmc = {address.tls, address.host, address.port};
  }
  site.inventory = Inventory(site.inventory.racks(), std::move(devices));

  std::map<std::shared_ptr<const BmcAccess>, std::shared_ptr<const BmcAccess>> substitutes;
  for (auto& [name, machine] : site.machines) {
    auto& substitute = substitutes[machine.access];
    if (!substitute) {
      BmcAccess access = *machine.access;
      access.factoryPassword = SecretRef{.name = kFactoryReference};
      access.caFile.clear();
      access.fingerprint.clear();
      access.proxy.clear();
      substitute = std::make_shared<const BmcAccess>(std::move(access));
    }
    machine.access = substitute;
  }
}

/// Nothing that the site says of reaching a host is kept, but for the name and the folder there.
void substituteHosts(Site& site, const sim::Addresses& addresses) {
  std::map<std::shared_ptr<const SshAccess>, std::shared_ptr<const SshAccess>> substitutes;
  for (auto& [name, machine] : site.machines) {
    const auto declared = machine.host ? machine.host->access : nullptr;
    machine.host.reset();
    const auto found = addresses.find(name);
    if (found == addresses.end()) continue;
    auto& substitute = substitutes[declared];
    if (!substitute) {
      SshAccess access{.key = SecretRef{.name = kLoginKeyReference}};
      if (declared) {
        access.username = declared->username;
        access.workDirectory = declared->workDirectory;
      }
      substitute = std::make_shared<const SshAccess>(std::move(access));
    }
    machine.host = {{found->second.host, found->second.port}, substitute};
  }
}

}  // namespace

int serveAttachedSimulator(const std::filesystem::path& directory) {
  sim::serveAttached(directory);
  return kExitSuccess;
}

std::string faultHelp() {
  std::string help = "Faults:";
  for (const auto& [name, effect] : sim::faultKinds())
    help += fmt::format("\n  {:<30} {}", name, effect);
  return help;
}

sim::Description describeHardware(const Site& site, const std::vector<std::string>& faults,
                                  bool burnsIn) {
  sim::Description description;
  for (const auto& device : site.inventory.devices()) {
    if (device.lifecycle != Lifecycle::Active) continue;
    const MachineIntent& intent = site.machines.at(device.name);
    description.devices.push_back({.name = device.name,
                                   .hardware = hardwareOf(site, device),
                                   .rack = device.rack,
                                   .trayIndex = std::max(0, device.number - 1),
                                   .slot = device.slot,
                                   .username = intent.access->username,
                                   .extraBios = intent.bios});
    if (intent.host) description.devices.back().hostUsername = intent.host->access->username;
  }
  for (const auto& [name, baseline] : site.baselines) {
    for (const auto& bundle : baseline.bundles) {
      description.bundles.push_back({bundle.sha256, bundle.versions});
    }
  }
  describeHosts(description, site.burnIn);
  for (const auto& fault : faults) addFault(description, site, fault, burnsIn);
  return description;
}

std::unique_ptr<sim::Attachment> rehearse(Site& site, const std::filesystem::path& directory,
                                          const Options& options) {
  const auto home = std::filesystem::absolute(directory / "devices");
  substituteBundles(site, std::filesystem::absolute(directory / "bundles"));
  substituteImages(site, std::filesystem::absolute(directory / "images"));
  const auto description = describeHardware(site, options.faults, site.burnIn.declared);
  auto attachment = sim::attach(home, description, options.timeScale,
                                {std::filesystem::read_symlink("/proc/self/exe").string(),
                                 std::string(kServeAttached), home.string()});
  substituteAccess(site, attachment->addresses());
  substituteHosts(site, attachment->hostAddresses());
  return attachment;
}

std::unique_ptr<Secrets> standInSecrets() {
  return std::make_unique<StandInSecrets>();
}

}  // namespace rackform::cli
