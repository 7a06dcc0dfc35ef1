#include <algorithm>

#include "engine/base/text.hpp"
#include "engine/kinds/address.hpp"
#include "engine/kinds/layers.hpp"

namespace rackform::kinds {
namespace {

constexpr const char* kAddressServiceName = "dhcp";

std::optional<Ipv4> ipv4Of(const Node& node, config::Diagnostics& errors) {
  if (!node.isScalar()) return std::nullopt;
  const auto address = parseIpv4(node.text);
  if (!address) {
    errors.add(node,
               config::inQuotes(node.text) +
                   " is not an IPv4 address: four numbers from 0 to 255, with no leading zero");
  }
  return address;
}

std::optional<Ipv4Range> readCidr(const Node& cidr, Subnet& subnet, config::Diagnostics& errors) {
  if (!cidr.isScalar()) return std::nullopt;
  const auto slash = cidr.text.find('/');
  const auto address = parseIpv4(cidr.text.substr(0, slash));
  subnet.prefixLength = std::stoi(cidr.text.substr(slash + 1));
  if (!address || subnet.prefixLength < 8 || subnet.prefixLength > 30) {
    errors.add(cidr, "'cidr' must be an IPv4 subnet such as 10.20.0.0/16, from /8 to /30");
    return std::nullopt;
  }
  const auto range = subnetAround(*address, subnet.prefixLength);
  subnet.address = ipv4Text(range.first);
  if (*address != range.first) {
    errors.add(cidr, cidr.text + " is an address inside a subnet; the subnet is " + subnet.address +
                         "/" + std::to_string(subnet.prefixLength));
  }
  return range;
}

/// "ADDRESS" or "FIRST-LAST".
void readReserved(const Node& item, Ipv4Range subnet, Lowering& lowering) {
  if (!item.isScalar()) return;
  const std::string_view text = item.text;
  const auto dash = text.find('-');
  const auto first = parseIpv4(trimmed(text.substr(0, dash)));
  const auto last = dash == text.npos ? first : parseIpv4(trimmed(text.substr(dash + 1)));
  if (!first || !last || *first > *last) {
    lowering.errors.add(item, "this must be an address, or a range such as 10.20.0.2-10.20.0.99");
  } else if (!subnet.contains(*first) || !subnet.contains(*last)) {
    lowering.errors.add(item, "this is not inside its subnet");
  } else {
    lowering.reservedAddresses.push_back({*first, *last});
  }
}

void readSubnet(const Entry& entry, Lowering& lowering) {
  auto& errors = lowering.errors;
  const Node& spec = *entry.value;
  const auto holds = textsOf(spec["holds"]);
  Subnet subnet{.name = entry.key->text,
                .gateway = textOf(spec["gateway"]),
                .holdsBmcs = std::ranges::count(holds, "bmc") != 0,
                .holdsHosts = std::ranges::count(holds, "host") != 0,
                .origin = entry.key->place.position()};
  for (const auto& pattern : spec["racks"].items) {
    const auto racks = lowering.fleet.expandNames(*pattern);
    lowering.subnetRacks[subnet.name].insert(racks.begin(), racks.end());
  }
  const auto gateway = ipv4Of(spec["gateway"], errors);
  const auto range = readCidr(spec["cidr"], subnet, errors);
  if (!range) return;
  if (gateway && (*gateway <= range->first || *gateway >= range->last)) {
    errors.add(spec["gateway"], "the gateway must be an address of " + spec["cidr"].text +
                                    ", and not its first or last");
  }
  for (const auto& item : spec["reserved"].items) readReserved(*item, *range, lowering);
  for (const auto& other : lowering.site.network.subnets) {
    const auto taken = rangeOf(other);
    if (taken.contains(range->first) || range->contains(taken.first)) {
      errors.add(spec["cidr"], "this overlaps the subnet " + config::inQuotes(other.name) +
                                   "; one subnet may hold both: [bmc, host]");
      break;
    }
  }
  lowering.site.network.subnets.push_back(std::move(subnet));
}

std::vector<std::string> ipv4ListOf(const Node& list, config::Diagnostics& errors) {
  for (const auto& item : list.items) ipv4Of(*item, errors);
  return textsOf(list);
}

void readConfigFile(const Node& spec, AddressService& service, config::Diagnostics& errors) {
  const Node& file = spec["configFile"];
  if (!file.isScalar()) return;
  if (file.text.starts_with('/')) {
    service.configFile = file.text;
  } else if (spec["host"].isAbsent()) {
    service.configFile = file.path().lexically_normal();
  } else {
    errors.add(file, "on another host, 'configFile' must be an absolute path");
  }
}

void readAddressService(const Entry& entry, const Document& document, Lowering& lowering) {
  auto& errors = lowering.errors;
  const Node& spec = *entry.value;
  AddressService service{.device = kAddressServiceName,
                         .interfaces = textsOf(spec["interfaces"]),
                         .upstreamDns = ipv4ListOf(spec["upstreamDns"], errors),
                         .ntpServers = ipv4ListOf(spec["ntp"], errors)};
  readConfigFile(spec, service, errors);
  if (spec["reload"].isList()) service.reload = textsOf(spec["reload"]);
  service.leaseTime = durationOf(spec["leaseTime"]).value_or(service.leaseTime);
  if (service.leaseTime < std::chrono::minutes(2)) {
    errors.add(spec["leaseTime"],
               "'leaseTime' must be at least 2m, the shortest that dnsmasq gives");
  }
  if (document.spec()["subnets"].isAbsent()) {
    errors.add(*entry.key, "'dhcp' needs 'subnets' to answer in");
  }
  if (const auto* ssh = spec.find("sshAccess"); ssh != nullptr && spec["host"].isAbsent()) {
    errors.add(*ssh->key, "'sshAccess' needs a 'host'; without one, dnsmasq runs on this machine");
  }

  Profile profile = serviceProfile(spec["host"], spec["sshAccess"], lowering);
  service.host = profile.intent.serviceHost;
  lowering.fleet.addDevice({.name = service.device, .role = Role::Service}, {},
                           std::make_shared<const Profile>(std::move(profile)), *entry.key,
                           nullptr);
  lowering.site.network.dhcp = std::move(service);
}

BootServer bootServerOf(const Node& spec, config::Diagnostics& errors) {
  if (ipv4Of(spec["address"], errors) == Ipv4{0}) {
    errors.add(spec["address"], "'address' is where nodes reach rackform; 0.0.0.0 fits 'listen'");
  }
  ipv4Of(spec["listen"], errors);
  BootServer server{.address = textOf(spec["address"]), .listen = textOf(spec["listen"])};
  server.port = integerOf(spec["port"]).value_or(server.port);
  return server;
}

}  // namespace

Ipv4Range rangeOf(const Subnet& subnet) {
  return subnetAround(parseIpv4(subnet.address).value_or(0), subnet.prefixLength);
}

void lowerNetwork(const Document& document, Lowering& lowering) {
  if (lowering.networkDocument != nullptr) {
    lowering.errors.add((*document.root)["kind"],
                        "a site has at most one Network; the other is at " +
                            (*lowering.networkDocument->root)["kind"].place.position().text());
    return;
  }
  lowering.networkDocument = &document;
  const Node& spec = document.spec();
  auto& network = lowering.site.network;
  network.domain = lowercase(textOf(spec["domain"]));
  if (network.domain.ends_with('.')) network.domain.pop_back();
  for (const auto& entry : spec["subnets"].entries) readSubnet(entry, lowering);
  std::ranges::sort(network.subnets, {}, [](const Subnet& one) { return rangeOf(one).first; });
  if (!spec["bootServer"].isAbsent()) {
    network.bootServer = bootServerOf(spec["bootServer"], lowering.errors);
  }
  if (spec["dhcp"].isMap()) readAddressService(*spec.find("dhcp"), document, lowering);
}

}  // namespace rackform::kinds
