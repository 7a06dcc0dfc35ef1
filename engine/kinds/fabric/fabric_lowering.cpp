#include "engine/kinds/fabric/fabric_lowering.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <bit>
#include <set>

#include "engine/base/names.hpp"
#include "engine/kinds/address.hpp"
#include "engine/kinds/layers.hpp"

namespace rackform::kinds {
namespace {

constexpr std::array<std::pair<const char*, Ipv4Range>, 3> kUnroutable{{
    {"reserved addresses", {0x00000000, 0x00ffffff}},
    {"a host's own loopback addresses", {0x7f000000, 0x7fffffff}},
    {"multicast and reserved addresses", {0xe0000000, 0xffffffff}},
}};

std::string rangeText(Ipv4Range range) {
  return fmt::format("{}/{}", ipv4Text(range.first), std::countl_zero(range.first ^ range.last));
}

bool overlap(Ipv4Range one, Ipv4Range other) {
  return one.first <= other.last && other.first <= one.last;
}

}  // namespace

std::optional<Ipv4Range> subnetOf(const Node& cidr, config::Diagnostics& errors) {
  if (!cidr.isScalar()) return std::nullopt;
  const auto slash = cidr.text.find('/');
  const auto address = parseIpv4(cidr.text.substr(0, slash));
  const int length = std::stoi(cidr.text.substr(slash + 1));
  if (!address || length < 8 || length > 30) {
    errors.add(cidr, "this must be an IPv4 subnet such as 10.20.0.0/16, from /8 to /30");
    return std::nullopt;
  }
  const auto range = subnetAround(*address, length);
  if (*address == range.first) return range;
  errors.add(cidr, cidr.text + " is an address inside a subnet; the subnet is " + rangeText(range));
  return std::nullopt;
}

std::vector<const Device*> FabricLowering::select(
    const Node& selector, const std::function<bool(const Device&)>& isMember,
    const char* noun) const {
  std::optional<Inventory> withAwaited;
  if (!lowering.awaited.empty()) {
    auto all = inventory.devices();
    for (const auto& [name, awaited] : lowering.awaited) {
      const Profile& profile = *awaited.profile;
      Labels labels = profile.labels;
      labels["role"] = nameOf(profile.role);
      labels["rack"] = awaited.rack;
      if (const Rack* rack = inventory.findRack(awaited.rack)) labels["model"] = rack->model;
      all.push_back({.name = name, .role = profile.role, .rack = awaited.rack, .labels = labels});
    }
    withAwaited.emplace(inventory.racks(), std::move(all));
  }
  auto devices = (withAwaited ? *withAwaited : inventory).select({selector.text}, {});
  std::erase_if(devices, [&](const Device* device) { return !isMember(*device); });
  if (devices.empty()) {
    throw Error(
        fmt::format("{} matches no {} on this fabric", config::inQuotes(selector.text), noun));
  }
  for (const Device*& device : devices) device = inventory.find(device->name);
  std::erase(devices, nullptr);
  return devices;
}

std::vector<std::string> FabricLowering::hostsOf(const Node& selectors) const {
  std::set<std::string_view> cabled;
  for (const auto& node : fabric.design.nodes) cabled.insert(node.name);
  const auto isMember = [&](const Device& device) {
    if (fabric.type != Fabric::Type::Nvlink) return cabled.contains(device.name);
    return device.role == Role::Compute && std::ranges::count(fabric.racks, device.rack) != 0;
  };
  std::set<std::string> found;
  const auto add = [&](const Node& selector) {
    if (!selector.isScalar()) return;
    try {
      const auto devices = select(selector, isMember, "host");
      for (const Device* device : devices) found.insert(device->name);
    } catch (const Error& error) {
      errors().add(selector, error.what());
    }
  };
  add(selectors);
  for (const auto& item : selectors.items) add(*item);
  std::vector<std::string> hosts(found.begin(), found.end());
  std::ranges::sort(hosts, naturalLess);
  return hosts;
}

void FabricLowering::addApiDevice(Device device, const Endpoint& address, const Node& source,
                                  const Node& access, const char* usualUsername) const {
  Profile profile{.fields = readAccessLayer(access, lowering, "access"),
                  .role = device.role,
                  .lifecycle = device.lifecycle,
                  .labels = device.labels};
  profile.labels["fabric"] = fabric.name;
  profile.intent = {.access = std::make_shared<const BmcAccess>()};
  profile.intent.api = {address, sharedAccess(profile.fields, "access.", usualUsername, lowering)};
  lowering.fleet.claimApi(device.name, {address, &source});
  addSetting(device.name, "address", address.origin(), source);
  fabric.devices.push_back(device.name);
  lowering.fleet.addDevice(std::move(device), {},
                           std::make_shared<const Profile>(std::move(profile)), source, nullptr);
}

void FabricLowering::addHostedService(const std::string& name, const Node& source, const Node& host,
                                      const Node& sshAccess) const {
  auto profile = serviceProfile(host, sshAccess, lowering);
  profile.labels["fabric"] = fabric.name;
  if (const auto& at = profile.intent.serviceHost) {
    addSetting(name, "host", addressText(at->address), host);
  }
  fabric.devices.push_back(name);
  lowering.fleet.addDevice({.name = name, .role = Role::Service}, {},
                           std::make_shared<const Profile>(std::move(profile)), source, nullptr);
}

void FabricLowering::addSetting(const std::string& device, std::string path, std::string value,
                                const Node& origin) const {
  const Node& shown = origin.isAbsent() ? document.name() : origin;
  lowering.addedSettings[device].push_back(
      {std::move(path), std::move(value), shown.place.position()});
}

void FabricLowering::claimAddresses(Ipv4Range range, const std::string& what,
                                    const Node& source) const {
  const Node& shown = source.isAbsent() ? document.name() : source;
  const auto refuse = [&](const std::string& other, Ipv4Range taken) {
    errors().add(shown, fmt::format("{} ({}) overlap {} ({})", what, rangeText(range), other,
                                    rangeText(taken)));
  };
  for (const auto& subnet : lowering.site.network.subnets) {
    if (overlap(range, rangeOf(subnet))) {
      refuse("the subnet " + config::inQuotes(subnet.name), rangeOf(subnet));
      return;
    }
  }
  for (const auto& [other, taken] : lowering.fabricAddresses) {
    if (overlap(range, taken)) {
      refuse(other, taken);
      return;
    }
  }
  for (const auto& device : inventory.devices()) {
    for (const auto& host : {device.bmc.host, lowering.fleet.sourceOf(device).host.host}) {
      if (const auto address = parseIpv4(host); address && range.contains(*address)) {
        refuse("an address of " + device.name, {*address, *address});
        return;
      }
    }
  }
  for (const auto& [other, taken] : kUnroutable) {
    if (overlap(range, taken)) {
      refuse(other, taken);
      return;
    }
  }
  lowering.fabricAddresses.emplace_back(what + " of " + config::inQuotes(fabric.name), range);
}

}  // namespace rackform::kinds
