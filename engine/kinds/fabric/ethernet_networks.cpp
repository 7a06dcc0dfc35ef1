// The VRFs and VLANs of an Ethernet fabric, and which ports of which hosts are in them.

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "engine/base/names.hpp"
#include "engine/base/text.hpp"
#include "engine/kinds/fabric/ethernet.hpp"

namespace rackform::kinds {
namespace {

/// On the switch a VRF is an interface and a routing table, so it cannot have the name of either.
bool isReservedVrf(const std::string& name) {
  static const std::set<std::string> kNames{"default", "mgmt", "main",     "local",
                                            "unspec",  "lo",   "peerlink", "br_default"};
  const std::string lower = lowercase(name);
  const auto digit = lower.find_first_of("0123456789");
  static const std::set<std::string> kNumbered{"eth", "swp", "vlan", "vxlan", "bond"};
  return kNames.contains(lower) ||
         (digit != std::string::npos && kNumbered.contains(lower.substr(0, digit)));
}

bool isReservedVlan(int id) {
  return id == 1 || (id >= 3725 && id <= 4064) || id == 4094;
}

class NetworkLowering {
 public:
  NetworkLowering(FabricLowering& from, EthernetIntent& intent)
      : from_(from), section_(from.spec()["ethernet"]), intent_(intent) {
    const auto& design = from.fabric.design;
    for (const auto& cable : design.cables) {
      const auto& host = design.nodeAt(cable.lower);
      if (!host.isSwitch()) portsOf_[host.name].push_back(cable.lower.port);
    }
  }

  Memberships lower() && {
    for (const auto& [name, spec] : section_["vrfs"].entries) lowerVrf(*name, *spec);
    if (const auto* vlans = section_.find("vlans"); vlans != nullptr && intent_.rails) {
      refuse(*vlans->key, "the rails of spectrum-x are routed; part them with 'vrfs'");
    } else {
      for (const auto& [name, spec] : section_["vlans"].entries) lowerVlan(*name, *spec);
    }
    return std::move(memberships_);
  }

 private:
  void refuse(const Node& node, std::string message) const {
    from_.errors().addOnce(node, std::move(message));
  }

  /// `holder` is such as "the VRF 'blue'".
  void claim(const char* what, int number, const std::string& holder, const Node& source) {
    const auto [first, fresh] = holders_.emplace(std::pair(what, number), holder);
    if (fresh) return;
    refuse(source, fmt::format("the {} {} is used twice: by {}, and by {}", what, number, holder,
                               first->second));
  }

  void joinVrf(const std::string& host, const std::string& vrf, const Node& source) {
    const auto [first, fresh] = vrfOf_.emplace(host, vrf);
    if (first->second != vrf) {
      refuse(source, fmt::format("{} is in two VRFs, {} and {}", host,
                                 config::inQuotes(first->second), config::inQuotes(vrf)));
    }
    if (!fresh) return;
    from_.fabric.partitionOf[host] = vrf;
    from_.addSetting(host, fmt::format("fabrics.{}.vrf", from_.fabric.name), vrf, source);
  }

  void lowerVrf(const Node& name, const Node& spec) {
    if (isReservedVrf(name.text)) {
      refuse(name, "Cumulus Linux keeps the name " + config::inQuotes(name.text) + " for itself");
    }
    const auto vni = integerOf(spec["vni"]);
    if (vni) claim("VNI", *vni, "the VRF " + config::inQuotes(name.text), spec["vni"]);
    intent_.vrfs[name.text] = vni.value_or(0);
    for (const auto& host : from_.hostsOf(spec["members"])) {
      joinVrf(host, name.text, spec["members"]);
      for (const auto& port : portsOf_[host]) memberships_[{host, port}].vrf = name.text;
    }
  }

  void lowerGateway(const Node& name, const Node& cidr, EthernetIntent::Vlan& vlan) const {
    const auto slash = cidr.text.find('/');
    const auto address = parseIpv4(cidr.text.substr(0, slash));
    const int length = std::stoi(cidr.text.substr(slash + 1));
    if (!address || length < 8 || length > 29) {
      refuse(cidr, "this must be an IPv4 address such as 10.50.0.1/20, from /8 to /29");
      return;
    }
    const auto subnet = subnetAround(*address, length);
    if (*address == subnet.first || *address >= subnet.last - 1) {
      refuse(cidr, fmt::format("the gateway and the address after it, which the leaves take, must "
                               "both be from {} to {}",
                               ipv4Text(subnet.first + 1), ipv4Text(subnet.last - 1)));
      return;
    }
    vlan.gateway = *address;
    vlan.prefixLength = length;
    // Hosts may be managed over this very network, so only other fabrics' ranges are in its way.
    const auto what = "the addresses of the VLAN " + config::inQuotes(name.text);
    for (const auto& [other, taken] : from_.lowering.fabricAddresses) {
      if (subnet.first > taken.last || taken.first > subnet.last) continue;
      refuse(cidr, fmt::format("{} ({}) overlap {}", what, cidr.text, other));
      return;
    }
    for (const Ipv4 own : {*address, *address + 1}) refuseIfTaken(own, cidr);
    from_.lowering.fabricAddresses.emplace_back(what + " of " + config::inQuotes(from_.fabric.name),
                                                subnet);
  }

  void refuseIfTaken(Ipv4 address, const Node& source) const {
    const std::string text = ipv4Text(address);
    for (const auto& device : from_.inventory.devices()) {
      if (device.bmc.host != text && from_.lowering.fleet.sourceOf(device).host.host != text)
        continue;
      refuse(source, fmt::format("the leaves take the gateway and the address after it, and {} "
                                 "is an address of {}",
                                 text, device.name));
    }
  }

  void lowerVlan(const Node& name, const Node& spec) {
    const auto id = integerOf(spec["id"]);
    if (!id) return;
    const auto holder = "the VLAN " + config::inQuotes(name.text);
    if (isReservedVlan(*id)) {
      refuse(spec["id"], "Cumulus Linux keeps the VLANs 1, 3725 to 4064 and 4094 for itself");
    }
    claim("VLAN ID", *id, holder, spec["id"]);
    EthernetIntent::Vlan vlan{.vni = integerOf(spec["vni"]).value_or(*id),
                              .vrf = textOf(spec["vrf"])};
    claim("VNI", vlan.vni, holder, spec[spec["vni"].isAbsent() ? "id" : "vni"]);
    if (spec["gateway"].isScalar()) lowerGateway(name, spec["gateway"], vlan);
    if (!vlan.vrf.empty() && !intent_.vrfs.contains(vlan.vrf)) {
      refuse(spec["vrf"], "'vrfs' has none named " + config::inQuotes(vlan.vrf));
    } else if (!vlan.vrf.empty() && spec["gateway"].isAbsent()) {
      refuse(spec["vrf"], "a VLAN is in a VRF through its 'gateway', and this one has none");
    }
    if (!intent_.vlans.emplace(*id, vlan).second) return;
    for (const auto& host : from_.hostsOf(spec["members"])) {
      if (!vlan.vrf.empty()) joinVrf(host, vlan.vrf, spec["members"]);
      joinVlan(host, name.text, *id, spec);
    }
  }

  void joinVlan(const std::string& host, const std::string& name, int id, const Node& spec) {
    const Node& source = spec["members"];
    const bool tagged = isTrue(spec["tagged"]);
    const auto& own = portsOf_[host];
    const auto ports = spec["ports"].isAbsent() ? own : textsOf(spec["ports"]);
    for (const auto& port : ports) {
      auto& joined = memberships_[{host, port}];
      if (std::ranges::count(own, port) == 0) {
        refuse(spec["ports"], fmt::format("{} has no port {} on this fabric{}", host,
                                          config::inQuotes(port), config::suggestion(port, own)));
      } else if (!joined.vrf.empty()) {
        refuse(source, fmt::format("the ports of {} are routed in the VRF {}, so they cannot be "
                                   "in a VLAN; give the VLAN a 'vrf' instead",
                                   host, config::inQuotes(joined.vrf)));
      } else if (tagged) {
        joined.tagged.insert(std::ranges::upper_bound(joined.tagged, id), id);
      } else if (const int other = std::exchange(joined.untagged, id); other != 0) {
        refuse(source, fmt::format("{} of {} has two untagged VLANs, {} and {}; set 'tagged' or "
                                   "'ports' on one",
                                   port, host, other, id));
      }
    }
    from_.addSetting(host, fmt::format("fabrics.{}.vlans.{}", from_.fabric.name, name),
                     fmt::format("{}{} on {}", id, tagged ? " tagged" : "", fmt::join(ports, ", ")),
                     source);
    if (tagged || vrfOf_.contains(host)) return;
    auto& partition = from_.fabric.partitionOf[host];
    if (partition.empty() || name < partition) partition = name;
  }

  FabricLowering& from_;
  const Node& section_;
  EthernetIntent& intent_;
  std::map<std::string, std::vector<std::string>> portsOf_;
  std::map<std::pair<std::string, int>, std::string> holders_;
  std::map<std::string, std::string> vrfOf_;
  Memberships memberships_;
};

}  // namespace

Memberships lowerEthernetNetworks(FabricLowering& from, EthernetIntent& intent) {
  return NetworkLowering(from, intent).lower();
}

}  // namespace rackform::kinds
