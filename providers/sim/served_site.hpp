#pragma once

#include <deque>
#include <filesystem>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <vector>

#include "providers/sim/bmc/rack_wiring.hpp"
#include "providers/sim/dhcp/dhcp_host.hpp"
#include "providers/sim/fabric/laid_plant.hpp"
#include "providers/sim/host/jobs.hpp"
#include "providers/sim/http/server.hpp"
#include "providers/sim/nvos/nvlink_domain.hpp"
#include "providers/sim/record.hpp"
#include "providers/sim/simulator.hpp"
#include "providers/sim/ssh/server.hpp"

namespace rackform::sim {

/// Every device of a description, with its state loaded and its socket listening.
class ServedSite {
 public:
  ServedSite(const std::filesystem::path& directory, Description description, const Clock& clock);

  const Listening& listening() const { return listening_; }
  HttpServer& server() { return server_; }

  /// What OpenSSH's clients need: known_hosts and login-key.
  void writeLoginFiles(const std::filesystem::path& directory) const;

 private:
  /// Where units keep their files, and how their hosts answer. Replacements have their own.
  struct Batch {
    explicit Batch(std::filesystem::path where);

    std::filesystem::path folder;
    std::filesystem::path hostFolders = folder / "hosts";
    std::string hostKey;  // Its public half.
    SshServer sshServer;
  };

  Batch& batchOf(const Machine* machine);
  NvlinkDomain* domainOf(const DeviceDescription& device);
  void pickAddresses();
  const DhcpHost* serveDhcp(const Clock& clock);
  void serveHost(Machine& machine);
  void serveSwitchOs(Machine& machine, const CertificateFiles& certificate);
  void serveFabricDevice(DeviceDescription& device, Traps faults, const Clock& clock,
                         const CertificateFiles& certificate);
  void serveApi(const std::string& name, std::unique_ptr<Endpoint> api,
                const CertificateFiles& certificate, const Machine* machine);
  void serveShell(const std::string& name, std::unique_ptr<Shell> shell, const Machine* machine);

  Description description_;
  Record record_;
  std::deque<LaidPlant> plants_;
  std::deque<FabricSurroundings> fabricDevices_;
  std::map<std::string, NvlinkDomain> domains_;  // By rack, of those on a Fabric of type nvlink.
  Jobs jobs_;
  std::mutex turn_;  // BMCs and hosts share their state, and are served by different threads.
  std::vector<std::unique_ptr<Endpoint>> devices_;
  std::vector<std::unique_ptr<Shell>> hosts_;
  std::vector<std::unique_ptr<BootLoader>> loaders_;
  HttpServer server_;
  std::deque<RackWiring> racks_;
  Batch delivered_;
  std::optional<Batch> replaced_;
  std::set<std::string> replacedNames_;
  Listening listening_;
};

}  // namespace rackform::sim
