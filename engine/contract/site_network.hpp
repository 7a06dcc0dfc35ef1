#pragma once

// The management network: where addresses come from, and who hands them out.

#include <optional>
#include <string>
#include <vector>

#include "engine/contract/intents.hpp"

namespace rackform {

struct Subnet {
  std::string name;
  std::string address;  // IPv4, with no host bits: "10.20.0.0".
  int prefixLength = 0;
  std::string gateway;  // Empty if it has none.
  bool holdsBmcs = false;
  bool holdsHosts = false;  // The operating systems of trays, switches and servers.
  SourcePosition origin;
};

/// DHCP and DNS for every active device that has a MAC.
struct AddressService {
  std::string device;              // Its name in the inventory.
  std::optional<HostIntent> host;  // Left out: this machine.
  std::vector<std::string> interfaces;
  std::string configFile = "/etc/dnsmasq.d/rackform.conf";
  std::vector<std::string> reload{"systemctl", "restart", "dnsmasq"};
  Duration leaseTime = std::chrono::hours(12);
  std::vector<std::string> upstreamDns;  // Addresses. With none, it knows only the site's names.
  std::vector<std::string> ntpServers;   // Addresses.
};

/// Where booting nodes find rackform.
struct BootServer {
  std::string address;  // IPv4, as the nodes reach it.
  int port = 8880;
  std::string listen;  // The local address, if that differs.

  std::string url() const { return "http://" + address + ":" + std::to_string(port); }
};

struct SiteNetwork {
  std::string domain;  // Empty if there is none.
  std::vector<Subnet> subnets;
  std::optional<AddressService> dhcp;
  std::optional<BootServer> bootServer;
};

}  // namespace rackform
