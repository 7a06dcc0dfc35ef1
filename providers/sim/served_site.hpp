#pragma once

#include <filesystem>
#include <memory>
#include <mutex>
#include <vector>

#include "providers/sim/host/jobs.hpp"
#include "providers/sim/http/server.hpp"
#include "providers/sim/record.hpp"
#include "providers/sim/simulator.hpp"
#include "providers/sim/ssh/server.hpp"

namespace rackform::sim {

/// Every device of a description, with its state loaded and its socket listening.
class ServedSite {
 public:
  ServedSite(const std::filesystem::path& directory, Description description, const Clock& clock);

  const Addresses& addresses() const { return addresses_; }
  const Addresses& hostAddresses() const { return hostAddresses_; }
  HttpServer& server() { return server_; }

  /// What OpenSSH's clients need: known_hosts and login-key.
  void writeLoginFiles(const std::filesystem::path& directory) const;

 private:
  Description description_;
  Record record_;
  Jobs jobs_;
  std::filesystem::path hostFolders_;
  std::mutex turn_;  // BMCs and hosts share their state, and are served by different threads.
  std::vector<std::unique_ptr<Endpoint>> devices_;
  std::vector<std::unique_ptr<Shell>> hosts_;
  HttpServer server_;
  SshServer sshServer_;
  Addresses addresses_;
  Addresses hostAddresses_;
};

}  // namespace rackform::sim
