#include "providers/sim/served_site.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>

#include "engine/base/error.hpp"
#include "providers/sim/bmc/bmc.hpp"
#include "providers/sim/boot/network_boot.hpp"
#include "providers/sim/cumulus/cumulus.hpp"
#include "providers/sim/fabric/out_of_reach.hpp"
#include "providers/sim/host/host.hpp"
#include "providers/sim/infiniband/managers.hpp"
#include "providers/sim/nvos/switch_os.hpp"
#include "providers/sim/ssh/keys.hpp"
#include "providers/sim/taking_turns.hpp"

namespace rackform::sim {
namespace {

/// Every handshake carries the whole list, so a longer one would distort measurements.
constexpr std::size_t kMaxCertifiedAddresses = 1024;
constexpr std::size_t kSpareDescriptors = 64;
constexpr std::size_t kFirstBmcNetwork = 64;
constexpr std::size_t kFirstHostNetwork = 96;
constexpr std::size_t kFirstApiNetwork = 112;
constexpr const char* kHostKeyFile = "host-key";

Address pickedAddress(std::size_t firstNetwork, std::size_t index) {
  constexpr std::size_t kHosts = 250;
  return {.host = fmt::format("127.{}.{}.{}", firstNetwork + index / kHosts / 256,
                              index / kHosts % 256, 1 + index % kHosts)};
}

std::set<std::string> addressesToCertify(const Listening& listening) {
  std::set<std::string> hosts;
  for (const Addresses* addresses : {&listening.bmcs, &listening.switchApis}) {
    for (const auto& [name, address] : *addresses) hosts.insert(loopbackAddress(address.host));
  }
  if (hosts.size() > kMaxCertifiedAddresses) hosts.clear();
  return hosts;
}

}  // namespace

ServedSite::Batch::Batch(std::filesystem::path where)
    : folder(std::move(where)),
      hostKey(publicKeyText(ensureKey(folder / kHostKeyFile))),
      sshServer(folder / kHostKeyFile) {}

ServedSite::ServedSite(const std::filesystem::path& directory, Description description,
                       const Clock& clock)
    : description_(std::move(description)),
      record_(directory / "record.jsonl", std::getenv("RACKFORM_SIM_TRACE") != nullptr),
      jobs_(directory / "jobs.jsonl", description_, clock, record_),
      server_(clock),
      delivered_(directory) {
  pickAddresses();
  std::size_t needed = listening_.bmcs.size() + listening_.switchApis.size() + kSpareDescriptors;
  for (const auto& [name, address] : listening_.hosts) needed += address.port == 0 ? 0 : 1;
  if (const auto limit = raiseDescriptorLimit(); limit < needed) {
    throw Error(fmt::format("this site needs over {} open files, and the limit is {} (ulimit -Hn)",
                            needed, limit));
  }
  std::map<std::string, Traps> traps;
  bool replacesCertificate = false;
  for (const auto& fault : description_.faults) {
    const Trap trap = trapNamed(fault.name);
    if (!strikesCable(trap)) traps[fault.device].insert(trap);
    replacesCertificate |= trap == Trap::NewCertificate;
    if (trap == Trap::ReplacedTray) replacedNames_.insert(fault.device);
  }

  const CertificateFiles usual{directory / "certificate.pem", directory / "key.pem"};
  const CertificateFiles other{directory / "other-certificate.pem", directory / "other-key.pem"};
  const auto certified = addressesToCertify(listening_);
  ensureCertificate(usual, certified);
  if (replacesCertificate) ensureCertificate(other, certified);
  const auto spares = directory / "replaced";
  const CertificateFiles spare{spares / "certificate.pem", spares / "key.pem"};
  if (!replacedNames_.empty()) {
    std::filesystem::create_directories(spares);
    ensureCertificate(spare, certified);
    replaced_.emplace(spares);
  }

  const Surroundings surroundings{
      clock, record_, description_.bundles, directory / "state", &jobs_, serveDhcp(clock)};
  std::filesystem::create_directories(surroundings.stateFolder);
  for (auto& wiring : layCables(description_)) {
    const LaidPlant& plant = plants_.emplace_back(std::move(wiring));
    if (plant.description().scaleOut) jobs_.runOver(plant);
  }
  std::vector<Machine*> machines;
  for (const auto& device : description_.devices) {
    if (!hasBmc(device.hardware)) continue;
    const Traps& own = traps[device.name];
    const CertificateFiles& certificate = own.contains(Trap::NewCertificate) ? other
                                          : own.contains(Trap::ReplacedTray) ? spare
                                                                             : usual;
    auto bmc = std::make_unique<Bmc>(device, own, surroundings);
    Machine& machine = bmc->machine();
    machines.push_back(&machine);
    for (LaidPlant& plant : plants_) plant.plugIn(machine);
    devices_.push_back(std::make_unique<EndpointInTurn>(std::move(bmc), turn_));
    Address& address = listening_.bmcs.at(device.name);
    address.port = server_.listen(address, certificate, *devices_.back());
    if (device.runsLinux()) serveHost(machine);
    if (device.switchOs) serveSwitchOs(machine, certificate);
  }
  racks_ = wireRacks(machines);
  for (auto& device : description_.devices) {
    if (hasBmc(device.hardware) || device.fabric.empty()) continue;
    const Traps& own = traps[device.name];
    serveFabricDevice(device, own, clock, own.contains(Trap::NewCertificate) ? other : usual);
  }
  delivered_.sshServer.start();
  if (replaced_) replaced_->sshServer.start();
}

ServedSite::Batch& ServedSite::batchOf(const Machine* machine) {
  return machine != nullptr && machine->has(Trap::ReplacedTray) ? *replaced_ : delivered_;
}

NvlinkDomain* ServedSite::domainOf(const DeviceDescription& device) {
  return device.fabric.empty() ? nullptr : &domains_[device.rack];
}

void ServedSite::pickAddresses() {
  auto& [bmcs, hosts, switchApis] = listening_;
  std::size_t apisAlone = 0;
  for (const auto& device : description_.devices) {
    if (hasApiAlone(device.hardware)) {
      switchApis.emplace(device.name, device.switchApiAddress.value_or(
                                          pickedAddress(kFirstApiNetwork, apisAlone++)));
      continue;
    }
    const bool hostAlone = !hasBmc(device.hardware);
    if (!hostAlone) {
      bmcs.emplace(device.name,
                   device.address.value_or(pickedAddress(kFirstBmcNetwork, bmcs.size())));
    }
    if (!hostAlone && !device.runsLinux() && !device.switchOs) continue;
    Address host = device.hostAddress.value_or(pickedAddress(kFirstHostNetwork, hosts.size()));
    host.tls = false;
    if (device.switchOs) {
      switchApis.emplace(device.name, device.switchApiAddress.value_or(Address{host.host}));
    }
    hosts.emplace(device.name, std::move(host));
  }
}

const DhcpHost* ServedSite::serveDhcp(const Clock& clock) {
  const auto& devices = description_.devices;
  const auto device = std::ranges::find(devices, Hardware::DhcpHost, &DeviceDescription::hardware);
  if (device == devices.end()) return nullptr;
  auto host = makeDhcpHost(*device, clock, record_, delivered_.folder / "dhcp");
  const DhcpHost* served = host.get();
  serveShell(device->name, std::move(host), nullptr);
  return served;
}

void ServedSite::serveHost(Machine& machine) {
  const DeviceDescription& device = machine.description();
  const Batch& batch = batchOf(&machine);
  NvlinkDomain* domain = domainOf(device);
  if (domain != nullptr) domain->addTray(machine);
  jobs_.enroll(machine, domain);
  auto host = std::make_unique<Host>(machine, jobs_, description_, batch.hostFolders);
  if (device.blankDisk) {
    loaders_.push_back(makeNetworkBoot(machine, *host, description_,
                                       batch.folder / "boot" / device.name, batch.hostKey));
    machine.bootWith(loaders_.back().get());
  }
  serveShell(device.name, std::move(host), &machine);
}

void ServedSite::serveSwitchOs(Machine& machine, const CertificateFiles& certificate) {
  const std::string& name = machine.description().name;
  auto [api, shell] = makeSwitchOs(machine, batchOf(&machine).folder / "switches" / name,
                                   domainOf(machine.description()));
  serveShell(name, std::move(shell), &machine);
  serveApi(name, std::move(api), certificate, &machine);
}

void ServedSite::serveFabricDevice(DeviceDescription& device, Traps faults, const Clock& clock,
                                   const CertificateFiles& certificate) {
  const auto plant = std::ranges::find_if(
      plants_, [&](const Plant& one) { return one.description().name == device.fabric; });
  if (plant == plants_.end()) {
    throw Error(
        fmt::format("{} is of a fabric '{}' that is not simulated", device.name, device.fabric));
  }
  if (plant->wiring().isDead(device.name)) faults.insert(Trap::Dead);
  if (faults.contains(Trap::WrongPassword)) device.password = "someone-else's";
  const auto folder = delivered_.folder / "fabric" / device.name;
  std::filesystem::create_directories(folder);
  const FabricSurroundings& surroundings = fabricDevices_.emplace_back(
      FabricSurroundings{device, faults, *plant, clock, record_, folder});
  if (device.hardware == Hardware::OpenSmHost) {
    serveShell(device.name, reachedDespite(faults, makeOpenSmHost(surroundings)), nullptr);
    return;
  }
  auto api = device.hardware == Hardware::Ufm ? makeUfm(surroundings) : makeCumulus(surroundings);
  serveApi(device.name, reachedDespite(faults, std::move(api)), certificate, nullptr);
}

void ServedSite::serveApi(const std::string& name, std::unique_ptr<Endpoint> api,
                          const CertificateFiles& certificate, const Machine* machine) {
  if (!api) return;
  devices_.push_back(std::make_unique<EndpointInTurn>(std::move(api), turn_, machine));
  Address& address = listening_.switchApis.at(name);
  address.port = server_.listen(address, certificate, *devices_.back());
}

void ServedSite::serveShell(const std::string& name, std::unique_ptr<Shell> shell,
                            const Machine* machine) {
  if (!shell) return;
  hosts_.push_back(std::make_unique<ShellInTurn>(std::move(shell), turn_, machine));
  Address& address = listening_.hosts.at(name);
  address.port = batchOf(machine).sshServer.listen(address, *hosts_.back());
}

void ServedSite::writeLoginFiles(const std::filesystem::path& directory) const {
  constexpr int kUsualPort = 22;
  ensureKey(directory / "login-key");
  std::string lines;
  for (const auto& [name, address] : listening_.hosts) {
    const std::string& key = (replacedNames_.contains(name) ? *replaced_ : delivered_).hostKey;
    lines += address.port == kUsualPort
                 ? fmt::format("{} {}\n", address.host, key)
                 : fmt::format("[{}]:{} {}\n", address.host, address.port, key);
  }
  replaceFile(directory / "known_hosts", lines);
}

}  // namespace rackform::sim
