#include "providers/dhcp/dnsmasq_config.hpp"

#include <arpa/inet.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cctype>

#include "engine/base/error.hpp"
#include "engine/base/text.hpp"
#include "engine/contract/node_image.hpp"

namespace rackform::dhcp {
namespace {

constexpr std::string_view kHost = "dhcp-host=";
constexpr std::string_view kRecord = "host-record=";

/// dnsmasq has no quoting that holds for every option.
std::string plain(const std::string& text) {
  const auto isPlain = [](unsigned char c) {
    return std::isalnum(c) != 0 ||
           std::string_view(".-_:@").find(static_cast<char>(c)) != std::string_view::npos;
  };
  if (text.empty() || !std::ranges::all_of(text, isPlain))
    throw Error("'" + printable(text, 80) + "' cannot be written in dnsmasq's configuration");
  return text;
}

std::string netmask(int prefixLength) {
  const in_addr mask{
      htonl(prefixLength == 0 ? 0 : ~0U << static_cast<unsigned>(32 - prefixLength))};
  std::array<char, INET_ADDRSTRLEN> text{};
  return ::inet_ntop(AF_INET, &mask, text.data(), text.size());
}

std::string header(const Site& site) {
  return fmt::format("# Written by rackform for the site {}. The next apply undoes any edit.\n",
                     printable(site.name));
}

void addService(std::string& text, const SiteNetwork& network, const AddressService& service) {
  for (const auto& name : service.interfaces) text += "interface=" + plain(name) + "\n";
  text += "bind-dynamic\nno-resolv\ndomain-needed\n";
  for (const auto& server : service.upstreamDns) text += "server=" + plain(server) + "\n";
  if (!network.domain.empty())
    text += fmt::format("domain={0}\nlocal=/{0}/\n", plain(network.domain));

  text += "\n# No pool, and silence for every MAC that is not listed below.\n";
  text += "dhcp-ignore=tag:!known\ndhcp-authoritative\n";
  text +=
      "# A stored lease would keep a replaced unit's address from its successor.\nleasefile-ro\n";
  const auto seconds = std::chrono::duration_cast<std::chrono::seconds>(service.leaseTime).count();
  for (std::size_t at = 0; at < network.subnets.size(); ++at) {
    const Subnet& subnet = network.subnets[at];
    text += fmt::format("dhcp-range=set:subnet{},{},static,{},{}\n", at, plain(subnet.address),
                        netmask(subnet.prefixLength), seconds);
    // Left to itself, dnsmasq names its own host as the router.
    text += fmt::format("dhcp-option=tag:subnet{},option:router{}\n", at,
                        subnet.gateway.empty() ? "" : "," + plain(subnet.gateway));
  }
  if (service.ntpServers.empty()) return;
  text += "dhcp-option=option:ntp-server";
  for (const auto& server : service.ntpServers) text += "," + plain(server);
  text += "\n";
}

/// Architectures are DHCP option 93, as IANA numbers them.
void addBooting(std::string& text, const BootServer& server) {
  text += "\n# Nodes that have an image load iPXE, and iPXE loads its script.\n";
  text += "dhcp-no-override\ndhcp-userclass=set:ipxe,iPXE\n";
  struct Client {
    const char* tag;
    std::vector<int> architectures;
    const char* path;
    bool http;
  };
  const std::array clients{Client{"http-arm64", {19}, boot_paths::kIpxeArm64, true},
                           Client{"http-x86", {16}, boot_paths::kIpxeX86, true},
                           Client{"pxe-arm64", {11}, boot_paths::kIpxeArm64, false},
                           Client{"pxe-x86", {7, 9}, boot_paths::kIpxeX86, false}};
  const auto address = plain(server.address);
  for (const auto& [tag, architectures, path, http] : clients) {
    for (const int number : architectures)
      text += fmt::format("dhcp-match=set:{},option:client-arch,{}\n", tag, number);
    const auto tags = fmt::format("tag:image,tag:!ipxe,tag:{}", tag);
    text += http ? fmt::format("dhcp-option-force={0},60,HTTPClient\ndhcp-boot={0},{1}{2}\n", tags,
                               server.url(), path)
                 : fmt::format("dhcp-boot={},{},,{}\n", tags, path, address);
  }
  text += fmt::format("dhcp-boot=tag:image,tag:ipxe,{}{}\n", server.url(), boot_paths::kScript);
}

std::string hostAddressOf(const MachineIntent& machine) {
  if (machine.switchOs) return machine.switchOs->api.host;
  return machine.host ? machine.host->address.host : "";
}

void addDevices(std::string& text, const Site& site) {
  std::string lines;
  std::size_t count = 0;
  const auto add = [&](const std::string& mac, const std::string& address, const std::string& name,
                       bool image) {
    if (mac.empty() || address.empty()) return;
    ++count;
    // Firmware, iPXE and Linux each send another client ID.
    lines += fmt::format("{}{},id:*,{}{},{}\n", kHost, plain(mac), image ? "set:image," : "",
                         plain(address), plain(name));
    const auto& domain = site.network.domain;
    lines += fmt::format("{}{}{},{}\n", kRecord, domain.empty() ? "" : name + "." + domain + ",",
                         name, address);
  };
  for (const auto& device : site.inventory.devices()) {
    if (device.lifecycle != Lifecycle::Active) continue;
    const MachineIntent& machine = site.machines.at(device.name);
    add(device.bmcMac, device.bmc.host, device.name + "-bmc", false);
    add(device.hostMac, hostAddressOf(machine), device.name, machine.image != nullptr);
  }
  constexpr std::size_t kDefaultLeases = 1000;
  text +=
      fmt::format("\ndhcp-lease-max={}\n{}", kDefaultLeases * (1 + count / kDefaultLeases), lines);
}

}  // namespace

std::string renderConfig(const Site& site) {
  std::string text = header(site);
  addService(text, site.network, site.network.dhcp.value());
  if (site.network.bootServer) addBooting(text, *site.network.bootServer);
  addDevices(text, site);
  return text;
}

std::map<std::string, std::string> leasesIn(std::string_view config) {
  std::map<std::string, std::string> leases;
  for (const auto& line : split(config, '\n')) {
    if (!line.starts_with(kHost)) continue;
    const auto fields = split(std::string_view(line).substr(kHost.size()), ',');
    if (fields.size() < 3) continue;
    const bool image = std::ranges::count(fields, "set:image") > 0;
    leases[fields.back()] = fmt::format("{} at {}{}", fields.front(), fields[fields.size() - 2],
                                        image ? ", network boot" : "");
  }
  return leases;
}

std::string optionsIn(std::string_view config) {
  std::string options;
  for (const auto& line : split(config, '\n')) {
    if (line.empty() || line.starts_with('#') || line.starts_with(kHost) ||
        line.starts_with(kRecord))
      continue;
    options += line + "\n";
  }
  return options;
}

bool isOurs(std::string_view config, const Site& site) {
  return config.starts_with(header(site));
}

}  // namespace rackform::dhcp
