#pragma once

#include <sys/types.h>

#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "providers/clients/site_secrets.hpp"
#include "providers/clients/ssh.hpp"
#include "providers/node/node_provider.hpp"
#include "tests/unit/base/scratch_folder.hpp"

namespace rackform::testing {

using Words = std::vector<std::string>;

/// Whether these tests must be skipped, which it then says. Never under RACKFORM_REQUIRE_TOOLS=1.
bool lacksSshd();
bool lacksMpi();

/// Asks again until it holds, for a minute at most.
bool eventually(const std::function<bool()>& condition);
bool contains(std::string_view text, std::string_view part);
/// The output of a program that must succeed.
std::string outputOf(const Words& arguments);
/// How many live processes have this text in their arguments or environment.
int processesWith(const std::string& text);

/// A server that ends with this object, or with this process.
class Daemon {
 public:
  Daemon(const Words& arguments, const std::filesystem::path& log);
  Daemon(const Daemon&) = delete;
  Daemon& operator=(const Daemon&) = delete;
  ~Daemon();

  /// Ends the processes that it has forked for its connections.
  void dropConnections() const;

 private:
  pid_t pid_;
};

/// A port on 127.0.0.1 that accepts connections and never speaks.
class SilentPort {
 public:
  SilentPort();
  int number() const { return number_; }

 private:
  Descriptor socket_;
  int number_ = 0;
};

class MemoryNotes final : public Notes {
 public:
  Values notes(const std::string& device) override;
  void editNotes(const std::string& device, const std::function<void(Values&)>& edit) override;

 private:
  std::mutex mutex_;
  std::map<std::string, Values> notes_;
};

/// Real sshd processes on loopback, one for each node, that share one work directory.
/// A node finds the programs in `NODE/bin` first.
class Lab {
 public:
  Lab();

  /// Makes `name` and `name`.pub.
  void makeKey(const std::string& name, const Words& options = {"-t", "ed25519", "-N", ""}) const;
  SecretRef secretIn(const std::string& name) const;
  std::string fingerprintOf(const std::string& key) const;
  std::string read(const std::string& name) const;
  std::string path(const std::string& name) const { return folder.path() / name; }
  void install(const std::string& node, const std::string& program,
               const std::string& script) const;

  /// A node that is started again keeps its port.
  void startNode(const std::string& node, const Words& options = {},
                 const Words& hostKeys = {"host"});
  void startNodes(const Words& nodes);
  /// How often its sshd has logged this.
  int logged(const std::string& node, const std::string& text) const;

  ssh::Target target(const std::string& node) const { return {node, *site.machines.at(node).host}; }
  ScaledClock clock;
  std::unique_ptr<Provider> provider() {
    return node::makeSshProvider(site, *secrets, notes, clock);
  }

  ScratchFolder folder;
  std::shared_ptr<SshAccess> access = std::make_shared<SshAccess>();
  Site site;
  std::unique_ptr<Secrets> secrets = openSiteSecrets();
  MemoryNotes notes;
  std::map<std::string, std::unique_ptr<Daemon>> servers;
};

/// The error that a call must end in.
Unreachable unreachableFrom(const std::function<void()>& call);

}  // namespace rackform::testing
