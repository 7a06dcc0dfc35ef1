#include "cli/simulation.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "cli/simulated_fabrics.hpp"
#include "cli/stand_ins.hpp"
#include "engine/base/digest.hpp"
#include "engine/base/files.hpp"
#include "engine/base/names.hpp"
#include "engine/base/text.hpp"
#include "engine/contract/node_image.hpp"
#include "providers/sim/faults.hpp"

namespace rackform::cli {
namespace {

constexpr const char* kFactoryReference = "the simulator's factory password";
constexpr const char* kSwitchFactoryReference = "the simulator's factory password for NVOS";
constexpr const char* kLoginKeyReference = "the key to the simulator's hosts";

class StandInSecrets final : public Secrets {
 public:
  std::string reveal(const SecretRef& reference) override {
    if (reference.name == kFactoryReference) return sim::kFactoryPassword;
    if (reference.name == kSwitchFactoryReference) return sim::kSwitchOsFactoryPassword;
    if (const char* key = standInSubnetKey(reference)) return key;
    if (reference.name == kLoginKeyReference) {
      static const std::string key = sim::newPrivateKey();
      return key;
    }
    const auto identity = reference.describe() + joined(reference.command, "\n");
    return "Sim-" + sha256(identity).substr(0, 12);  // A length that trays and switches both take.
  }
  std::string scrub(std::string text) const override { return text; }
};

/// Whether the device's builder is named for `maker`, or matches it as a vendor.
bool builtBy(const Site& site, const Device& device, std::string_view maker) {
  const std::string& name = site.machines.at(device.name).assumedBuilder();
  const auto builder = site.builders.find(name);
  if (builder == site.builders.end()) return false;
  return name.starts_with(maker) ||
         std::ranges::any_of(builder->second.matches, [&](const Builder::Match& match) {
           std::string vendor = lowercase(match.vendor);
           std::erase(vendor, '-');
           return vendor.starts_with(maker);
         });
}

sim::Hardware hardwareOf(const Site& site, const Device& device) {
  using sim::Hardware;
  switch (device.role) {
    case Role::Switch:
      return Hardware::SwitchTray;
    case Role::Server:
      return Hardware::Server;
    case Role::Dpu:
      return Hardware::Dpu;
    case Role::Cooling:
      return Hardware::CoolingUnit;
    case Role::Service:
      if (site.network.dhcp && site.network.dhcp->device == device.name) return Hardware::DhcpHost;
      return site.machines.at(device.name).api ? Hardware::Ufm : Hardware::OpenSmHost;
    case Role::FabricSwitch:
      return Hardware::Cumulus;
    case Role::PowerShelf:
      return builtBy(site, device, "liteon") ? Hardware::LiteOnShelf : Hardware::PowerShelf;
    case Role::Compute:
      break;
  }
  if (builtBy(site, device, "supermicro")) return Hardware::Gb300Tray;
  if (builtBy(site, device, "lenovo")) return Hardware::LenovoTray;
  return builtBy(site, device, "dell") ? Hardware::DellTray : Hardware::Gb200Tray;
}

sim::DeviceDescription describeDevice(const Site& site, const Device& device) {
  sim::DeviceDescription described{.name = device.name,
                                   .hardware = hardwareOf(site, device),
                                   .rack = device.rack,
                                   .trayIndex = std::max(0, device.number - 1),
                                   .slot = device.slot,
                                   .parent = device.parent,
                                   .serial = device.serial,
                                   .bmcMac = device.bmcMac,
                                   .hostMac = device.hostMac};
  const MachineIntent& intent = site.machines.at(device.name);
  if (intent.serviceHost) described.hostUsername = intent.serviceHost->access->username;
  if (intent.api) {
    described.username = intent.api->access->username;
    described.password = StandInSecrets().reveal(intent.api->access->password);
  }
  if (!device.hasBmc()) return described;
  described.username = intent.access->username;
  described.extraBios = intent.bios;
  described.minimumLitersPerMinute = intent.cooling.minimumLitersPerMinute;
  described.maximumSupplyCelsius = intent.cooling.maximumSupplyCelsius;
  described.blankDisk = intent.image != nullptr;
  described.serverHost = device.role == Role::Server && intent.host;
  described.switchOs = intent.switchOs.has_value();
  if (intent.host) described.hostUsername = intent.host->access->username;
  if (intent.switchOs) described.hostUsername = intent.switchOs->access->username;
  if (const Rack* rack = site.inventory.findRack(device.rack)) described.cooling = rack->cooling;
  return described;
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
  if (sim::strikesCable(sim::trapNamed(name))) {
    addCableFault(description, site, name, given.substr(colon + 1));
    return;
  }
  std::vector<sim::Fault> shown;
  std::vector<sim::Fault> hidden;
  for (const Device* device : site.inventory.select({given.substr(colon + 1)}, {})) {
    if (device->lifecycle != Lifecycle::Active) continue;
    const bool jobHangs = name == "hang" && burnsIn && device->role == Role::Compute;
    const sim::Fault fault{jobHangs ? "job-hang" : name, device->name};
    (sim::canShow(describeDevice(site, *device), fault.name) ? shown : hidden).push_back(fault);
  }
  // Of a whole rack, those are meant that can show it. If none can, the simulator says why.
  const auto& meant = shown.empty() ? hidden : shown;
  description.faults.insert(description.faults.end(), meant.begin(), meant.end());
}

void describeHosts(sim::Description& description, const BurnIn& burnIn) {
  const Network& network = burnIn.network;
  description.network = {.ethernet = network.fabric == "roce" || network.fabric == "spectrum-x",
                         .ports = network.ports,
                         .portCount = network.portsPerTray,
                         .portGbps = network.portGbps};
  for (const auto& [name, path] : burnIn.tools) description.programs[path] = name;
}

/// What is not simulated gets port 0 on loopback, where nothing can answer.
sim::Address addressIn(const sim::Addresses& addresses, const std::string& name) {
  const auto found = addresses.find(name);
  return found == addresses.end() ? sim::Address{"127.0.0.1"} : found->second;
}

/// Accesses that were shared stay shared.
class AccessSubstitutes {
 public:
  /// Null for devices that are set up already.
  explicit AccessSubstitutes(const char* factoryReference) : factoryReference_(factoryReference) {}

  void replace(std::shared_ptr<const BmcAccess>& declared) {
    auto& substitute = substitutes_[declared];
    if (!substitute) {
      BmcAccess access = *declared;
      if (factoryReference_ != nullptr)
        access.factoryPassword = SecretRef{.name = factoryReference_};
      access.caFile.clear();
      access.fingerprint.clear();
      access.proxy.clear();
      substitute = std::make_shared<const BmcAccess>(std::move(access));
    }
    declared = substitute;
  }

 private:
  const char* factoryReference_;
  std::map<std::shared_ptr<const BmcAccess>, std::shared_ptr<const BmcAccess>> substitutes_;
};

void substituteAccess(Site& site, const sim::Addresses& addresses) {
  auto devices = site.inventory.devices();
  for (auto& device : devices) {
    const sim::Address address = addressIn(addresses, device.name);
    device.bmc = {address.tls, address.host, address.port};
  }
  site.inventory = Inventory(site.inventory.racks(), std::move(devices));

  AccessSubstitutes substitutes(kFactoryReference);
  for (auto& [name, machine] : site.machines) substitutes.replace(machine.access);
}

void substituteSwitches(Site& site, const sim::Addresses& apis, const sim::Addresses& shells) {
  AccessSubstitutes substitutes(kSwitchFactoryReference);
  for (auto& [name, machine] : site.machines) {
    if (!machine.switchOs) continue;
    const sim::Address api = addressIn(apis, name);
    machine.switchOs->api = {api.tls, api.host, api.port};
    machine.switchOs->sshPort = addressIn(shells, name).port;
    substitutes.replace(machine.switchOs->access);
  }
}

void substituteApis(Site& site, const sim::Addresses& apis) {
  AccessSubstitutes substitutes(nullptr);
  for (auto& [name, machine] : site.machines) {
    if (!machine.api) continue;
    const sim::Address api = addressIn(apis, name);
    machine.api->endpoint = {api.tls, api.host, api.port};
    substitutes.replace(machine.api->access);
  }
}

/// Nothing that the site says of reaching a host is kept, but for the name and the folder there.
void substituteHosts(Site& site, const sim::Addresses& addresses) {
  std::map<std::shared_ptr<const SshAccess>, std::shared_ptr<const SshAccess>> substitutes;
  const auto replace = [&](std::optional<HostIntent>& host, const std::string& name) {
    const auto declared = host ? host->access : nullptr;
    auto& substitute = substitutes[declared];
    if (!substitute) {
      SshAccess access{.key = SecretRef{.name = kLoginKeyReference}};
      if (declared) {
        access.username = declared->username;
        access.workDirectory = declared->workDirectory;
      }
      substitute = std::make_shared<const SshAccess>(std::move(access));
    }
    const sim::Address address = addressIn(addresses, name);
    host = {{address.host, address.port}, substitute};
  };
  for (auto& [name, machine] : site.machines) {
    const Role role = site.inventory.at(name).role;
    const bool served = role == Role::Compute && addresses.contains(name);
    if (served || machine.host) replace(machine.host, name);
    // Also where the site names no host, or the rehearsal would act on this machine's service.
    if (role == Role::Service && !machine.api) replace(machine.serviceHost, name);
  }
  if (auto& dhcp = site.network.dhcp) replace(dhcp->host, dhcp->device);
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
    description.devices.push_back(describeDevice(site, device));
  }
  for (const auto& [name, baseline] : site.baselines) {
    for (const auto& bundle : baseline.bundles) {
      description.bundles.push_back({bundle.sha256, bundle.versions, bundle.role});
    }
  }
  describeHosts(description, site.burnIn);
  describeFabrics(description, site);
  if (const auto& server = site.network.bootServer;
      server && Endpoint{.host = server->address}.isLoopback()) {
    description.bootUrl = server->url() + boot_paths::kScript;
  }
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
  substituteSwitches(site, attachment->switchApiAddresses(), attachment->hostAddresses());
  substituteApis(site, attachment->switchApiAddresses());
  substituteSubnetKeys(site);
  return attachment;
}

std::unique_ptr<Secrets> standInSecrets() {
  return std::make_unique<StandInSecrets>();
}

}  // namespace rackform::cli
