#pragma once

#include <filesystem>
#include <map>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

#include "engine/contract/intents.hpp"
#include "engine/contract/store.hpp"

namespace rackform::ssh {

struct HostKey {
  std::string type;         // "ssh-ed25519"
  std::string fingerprint;  // "SHA256:...", as ssh-keygen -l prints it.

  /// From a public key in SSH's wire format. The type is empty if it is malformed.
  static HostKey fromBlob(std::string_view blob);
  std::string text() const { return type + " " + fingerprint; }
  bool operator==(const HostKey&) const = default;
};

/// What is on record about one host.
struct KnownKeys {
  std::vector<HostKey> trusted;
  std::vector<HostKey> revoked;
  bool hasAuthority = false;  // A @cert-authority line applies, which libssh2 cannot use.
};

/// "host", or "[host]:port" off port 22.
std::string knownHostsName(const SshAddress& address);

/// Reads OpenSSH's known_hosts format. Lines that it cannot read are passed over.
KnownKeys findKnownKeys(std::string_view knownHosts, const std::string& name);

/// One host on the way to a device.
struct Hop {
  std::string device;
  SshAddress address;
  std::string username;
  bool isJump = false;
  const SshAccess& access;
  std::optional<SecretRef> password;  // In place of a key.
  std::string pin = "hostKey";

  /// "10.0.0.1:22", or "the jump host 10.0.0.1:22".
  std::string describe() const;
};

/// Decides whether a host is the one that is meant. Any thread may call. Throws Unreachable.
class Trust {
 public:
  explicit Trust(Notes& notes) : notes_(notes) {}

  KnownKeys keysOf(const Hop& hop);
  /// With no known_hosts file, the first key to be seen is pinned.
  void verify(const Hop& hop, const KnownKeys& known, const HostKey& offered);

 private:
  Notes& notes_;
  std::mutex mutex_;
  /// By file and name. A search hashes the name once for each line, so it is not repeated.
  std::map<std::pair<std::filesystem::path, std::string>, KnownKeys> verified_;
};

}  // namespace rackform::ssh
