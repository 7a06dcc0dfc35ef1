#pragma once

#include <optional>
#include <string>
#include <vector>

#include "engine/contract/site_network.hpp"
#include "providers/clients/ssh.hpp"

namespace rackform::dhcp {

/// The machine that runs dnsmasq: this one, or one reached over SSH. Members throw Unreachable if
/// it gives no answer, and Error if a program fails.
class DnsmasqHost {
 public:
  /// The arguments must outlive it.
  DnsmasqHost(const AddressService& service, Secrets& secrets, Notes& notes);

  /// Empty if dnsmasq is not installed.
  std::string version();
  /// Left out if there is no such file.
  std::optional<std::string> read(const std::string& path);
  /// Whether a socket there listens for DHCP.
  bool listens();

  /// Puts the configuration in place if dnsmasq's own test passes it. Otherwise nothing changes.
  void install(const std::string& config);
  void removeConfig();
  void reload();
  /// Keeps a copy of the configuration as the one that dnsmasq has loaded, or forgets that.
  void markLoaded();
  void unmarkLoaded();
  std::string loadedFile() const;

  void leave();

 private:
  process::Result run(std::vector<std::string> arguments);
  void change(std::vector<std::string> arguments);
  std::string stage(const std::string& config);
  std::string hidden(const char* suffix) const;

  const AddressService& service_;
  ssh::Client ssh_;
  std::optional<ssh::Target> target_;
  std::string program_ = "dnsmasq";
};

}  // namespace rackform::dhcp
