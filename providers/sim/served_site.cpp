#include "providers/sim/served_site.hpp"

#include <fmt/format.h>

#include <cstdlib>

#include "engine/base/error.hpp"
#include "providers/sim/bmc/bmc.hpp"
#include "providers/sim/host/host.hpp"
#include "providers/sim/ssh/keys.hpp"
#include "providers/sim/taking_turns.hpp"

namespace rackform::sim {
namespace {

/// Every handshake carries the whole list, so a longer one would distort measurements.
constexpr std::size_t kMaxCertifiedAddresses = 1024;
constexpr std::size_t kSpareDescriptors = 64;
constexpr std::size_t kFirstBmcNetwork = 64;
constexpr std::size_t kFirstHostNetwork = 96;
constexpr const char* kHostKeyFile = "host-key";

Address pickedAddress(std::size_t firstNetwork, std::size_t index) {
  constexpr std::size_t kHosts = 250;
  return {.host = fmt::format("127.{}.{}.{}", firstNetwork + index / kHosts / 256,
                              index / kHosts % 256, 1 + index % kHosts)};
}

std::set<std::string> addressesToCertify(const Addresses& addresses) {
  std::set<std::string> hosts;
  for (const auto& [name, address] : addresses) hosts.insert(loopbackAddress(address.host));
  if (hosts.size() > kMaxCertifiedAddresses) hosts.clear();
  return hosts;
}

}  // namespace

ServedSite::ServedSite(const std::filesystem::path& directory, Description description,
                       const Clock& clock)
    : description_(std::move(description)),
      record_(directory / "record.jsonl", std::getenv("RACKFORM_SIM_TRACE") != nullptr),
      jobs_(directory / "jobs.jsonl", description_, clock, record_),
      hostFolders_(directory / "hosts"),
      server_(clock),
      sshServer_(directory / kHostKeyFile) {
  const std::size_t needed = description_.devices.size() + kSpareDescriptors;
  if (const auto limit = raiseDescriptorLimit(); limit < needed) {
    throw Error(fmt::format("this site needs over {} open files, and the limit is {} (ulimit -Hn)",
                            needed, limit));
  }
  for (const auto& device : description_.devices) {
    addresses_.emplace(device.name,
                       device.address.value_or(pickedAddress(kFirstBmcNetwork, addresses_.size())));
  }
  std::map<std::string, Traps> traps;
  bool replacesCertificate = false;
  for (const auto& fault : description_.faults) {
    const Trap trap = trapNamed(fault.name);
    traps[fault.device].insert(trap);
    replacesCertificate |= trap == Trap::NewCertificate;
  }

  const CertificateFiles usual{directory / "certificate.pem", directory / "key.pem"};
  const CertificateFiles other{directory / "other-certificate.pem", directory / "other-key.pem"};
  const auto certified = addressesToCertify(addresses_);
  ensureCertificate(usual, certified);
  if (replacesCertificate) ensureCertificate(other, certified);

  const Surroundings surroundings{clock, record_, description_.bundles, directory / "state",
                                  &jobs_};
  std::filesystem::create_directories(surroundings.stateFolder);
  for (const auto& device : description_.devices) {
    const Traps& own = traps[device.name];
    auto bmc = std::make_unique<Bmc>(device, own, surroundings);
    if (Machine& machine = bmc->machine(); machine.profile().computeTray) {
      jobs_.enroll(machine);
      Address address =
          device.hostAddress.value_or(pickedAddress(kFirstHostNetwork, hosts_.size()));
      hosts_.push_back(std::make_unique<ShellInTurn>(
          std::make_unique<Host>(machine, jobs_, description_, hostFolders_), turn_));
      address.port = sshServer_.listen(address, *hosts_.back());
      hostAddresses_[device.name] = {address.host, address.port, false};
    }
    devices_.push_back(std::make_unique<EndpointInTurn>(std::move(bmc), turn_));
    Address& address = addresses_.at(device.name);
    address.port = server_.listen(address, own.contains(Trap::NewCertificate) ? other : usual,
                                  *devices_.back());
  }
  sshServer_.start();
}

void ServedSite::writeLoginFiles(const std::filesystem::path& directory) const {
  constexpr int kUsualPort = 22;
  ensureKey(directory / "login-key");
  const std::string key = publicKeyText(ensureKey(directory / kHostKeyFile));
  std::string lines;
  for (const auto& [name, address] : hostAddresses_) {
    lines += address.port == kUsualPort
                 ? fmt::format("{} {}\n", address.host, key)
                 : fmt::format("[{}]:{} {}\n", address.host, address.port, key);
  }
  replaceFile(directory / "known_hosts", lines);
}

}  // namespace rackform::sim
