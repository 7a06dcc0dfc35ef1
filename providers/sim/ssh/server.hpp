#pragma once

#include <filesystem>
#include <memory>
#include <string>

#include "providers/sim/simulator.hpp"
#include "providers/sim/ssh/shell.hpp"

namespace rackform::sim {

/// Serves many shells, with a thread for each open connection.
class SshServer {
 public:
  /// Every shell shows the key in `hostKey`, which is made if it is not there.
  explicit SshServer(const std::filesystem::path& hostKey);
  /// Drops every connection.
  ~SshServer();
  SshServer(const SshServer&) = delete;
  SshServer& operator=(const SshServer&) = delete;

  /// Returns the port. Addresses with port 0 share one socket where the system allows it, so that
  /// they cost no descriptors. `shell` outlives the server, and is called from many threads.
  int listen(const Address& address, Shell& shell);

  /// Begins to accept, in the background. Nothing may listen afterwards.
  void start();

 private:
  struct Sockets;
  std::unique_ptr<Sockets> sockets_;
};

}  // namespace rackform::sim
