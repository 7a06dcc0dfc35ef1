#include "providers/cumulus/config.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>

namespace rackform::cumulus {
namespace {

using Port = EthernetIntent::Port;

constexpr const char* kPeerGroup = "fabric";
constexpr int kUsualPaths = 64;
constexpr int kMostOldPeers = 128;

/// A host's port in a VRF that has no address learns its routes from the host.
bool speaksBgp(const Port& port) {
  return port.toSwitch || (port.address == 0 && !port.membership.vrf.empty());
}

class ConfigWriter {
 public:
  ConfigWriter(const ManagedSwitch& managed, Dialect dialect)
      : managed_(managed), fabric_(managed.fabric), own_(managed.own), dialect_(dialect) {}

  Tree write() && {
    tree_["system hostname"] = managed_.name;
    tree_["interface lo type"] = "loopback";
    addAddress("interface lo ", addressesPath(dialect_), own_.loopback, 32);
    for (const auto& [cage, parts] : own_.breakouts) addCage(cage, parts);
    addUnderlay();
    for (const auto& port : own_.ports) addPort(port);
    for (const auto& [id, vlan] : fabric_.vlans) {
      if (vlans_.contains(id)) addVlan(id, vlan);
    }
    for (const auto& vrf : vrfs_) addVrf(vrf);
    if (fabric_.adaptiveRouting == true) enable("router adaptive-routing");
    if (fabric_.rails) {
      enable("qos roce");
      tree_["qos roce mode"] = "lossless";
    }
    if (own_.tier == fabric::Tier::Leaf) addTunnels();
    return std::move(tree_);
  }

 private:
  bool old() const { return dialect_ == Dialect::UpTo514; }
  const char* flagOn() const { return old() ? "on" : "enabled"; }
  void enable(const std::string& path) { tree_[path + (old() ? " enable" : " state")] = flagOn(); }

  void addAddress(const std::string& interface, const std::string& set, Ipv4 address, int length) {
    tree_[fmt::format("{}{} {}/{}", interface, set, ipv4Text(address), length)];
  }

  void addCage(int cage, int parts) {
    if (parts == 1) return;
    const auto split = [&](int number, const std::string& how) {
      tree_[fmt::format("interface swp{} type", number)] = "swp";
      tree_[fmt::format("interface swp{} link breakout {}", number, how)];
    };
    split(cage, fmt::format("{}x", parts));
    if (parts == 8) split(cage + 1, "disabled");
  }

  void addIdentity(const std::string& bgp) {
    enable(bgp);
    tree_[bgp + " autonomous-system"] = std::to_string(own_.asn);
    tree_[bgp + " router-id"] = ipv4Text(own_.loopback);
  }

  void addRouting(const std::string& bgp) {
    enable(bgp + " address-family ipv4-unicast");
    enable(bgp + " address-family ipv4-unicast redistribute connected");
    tree_[bgp + " path-selection multipath aspath-ignore"] = flagOn();
  }

  /// EVPN is on from the start, since turning it on with the first VRF would reset every session.
  void addUnderlay() {
    const std::string bgp = "vrf default router bgp";
    const std::string group = fmt::format("{} peer-group {}", bgp, kPeerGroup);
    addIdentity("router bgp");
    enable("evpn");
    enable(bgp);
    addRouting(bgp);
    enable(bgp + " address-family l2vpn-evpn");
    tree_[group + " remote-as"] = "external";
    enable(group + " address-family l2vpn-evpn");
    const auto paths = std::ranges::count_if(own_.ports, &Port::toSwitch);
    if (paths > kUsualPaths) {
      tree_[bgp + " address-family ipv4-unicast multipaths ebgp"] =
          paths > kMostOldPeers ? "256" : "128";
    }
  }

  void addPort(const Port& port) {
    const std::string at = "interface " + port.name + ' ';
    tree_[at + "type"] = "swp";
    tree_[at + "link mtu"] = std::to_string(fabric_.mtu);
    tree_[at + "link state up"];
    if (port.address != 0) addAddress(at, addressesPath(dialect_), port.address, 31);
    if (port.toSwitch && fabric_.adaptiveRouting == true) enable(at + "router adaptive-routing");

    const auto& [vrf, untagged, tagged] = port.membership;
    if (!vrf.empty()) {
      tree_[at + vrfPath(dialect_)] = vrf;
      vrfs_.insert(vrf);
    }
    if (speaksBgp(port)) {
      const auto neighbour =
          fmt::format("vrf {} router bgp neighbor {} ", vrf.empty() ? "default" : vrf, port.name);
      tree_[neighbour + "type"] = "unnumbered";
      tree_[neighbour + (port.toSwitch ? "peer-group" : "remote-as")] =
          port.toSwitch ? kPeerGroup : "external";
    }
    if (port.membership.bridged()) addBridging(at + "bridge domain br_default ", untagged, tagged);
  }

  void addBridging(const std::string& at, int untagged, std::vector<int> carried) {
    const bool trunk = !carried.empty();
    if (untagged != 0) carried.push_back(untagged);
    vlans_.insert(carried.begin(), carried.end());
    if (!trunk) {
      tree_[at + "access"] = std::to_string(untagged);
      return;
    }
    for (const int id : carried) tree_[fmt::format("{}vlan {}", at, id)];
    tree_[at + "untagged"] = untagged == 0 ? "none" : std::to_string(untagged);
  }

  void addVlan(int id, const EthernetIntent::Vlan& vlan) {
    tree_[fmt::format("bridge domain br_default vlan {} vni {}", id, vlan.vni)];
    if (vlan.gateway == 0) return;
    const auto at = fmt::format("interface vlan{} ", id);
    const auto gateway = gatewayPath(dialect_);
    tree_[at + "type"] = "svi";
    tree_[at + "vlan"] = std::to_string(id);
    addAddress(at, addressesPath(dialect_), vlan.gateway + 1, vlan.prefixLength);
    addAddress(at, gateway + " address", vlan.gateway, vlan.prefixLength);
    enable("router vrr");
    enable(at + gateway);
    if (old()) {
      tree_[at + gateway + " state up"];
    } else {
      tree_[at + gateway + " vrr-state"] = "up";
    }
    if (vlan.vrf.empty()) return;
    tree_[at + vrfPath(dialect_)] = vlan.vrf;
    vrfs_.insert(vlan.vrf);
  }

  void addVrf(const std::string& name) {
    const std::string at = "vrf " + name;
    enable(at + " evpn");
    tree_[fmt::format("{} evpn vni {}", at, fabric_.vrfs.at(name))];
    addIdentity(at + " router bgp");
    addRouting(at + " router bgp");
    enable(at + " router bgp address-family ipv4-unicast route-export to-evpn");
  }

  void addTunnels() {
    enable("nve vxlan");
    tree_["nve vxlan source address"] = ipv4Text(own_.loopback);
    if (!fabric_.rails) return;
    // Or RoCE would lose its priority inside the tunnel.
    tree_["nve vxlan encapsulation dscp action"] = "copy";
    tree_["nve vxlan decapsulation dscp action"] = "preserve";
  }

  const ManagedSwitch& managed_;
  const EthernetIntent& fabric_;
  const EthernetIntent::Switch& own_;
  Dialect dialect_;
  Tree tree_;
  std::set<int> vlans_;         // Those that its ports are in,
  std::set<std::string> vrfs_;  // and these.
};

}  // namespace

std::optional<Dialect> dialectOf(std::string_view release) {
  int minor = -1;
  if (release.starts_with("5."))
    std::from_chars(release.data() + 2, release.data() + release.size(), minor);
  if (minor < 0) return std::nullopt;
  return minor < 15 ? Dialect::UpTo514 : Dialect::From515;
}

std::string addressesPath(Dialect dialect) {
  return dialect == Dialect::UpTo514 ? "ip address" : "ipv4 address";
}

std::string vrfPath(Dialect dialect) {
  return dialect == Dialect::UpTo514 ? "ip vrf" : "vrf";
}

std::string gatewayPath(Dialect dialect) {
  return dialect == Dialect::UpTo514 ? "ip vrr" : "ipv4 vrr";
}

Tree wantedConfig(const ManagedSwitch& managed, Dialect dialect) {
  return ConfigWriter(managed, dialect).write();
}

std::string limitPassed(const ManagedSwitch& managed, Dialect dialect) {
  const auto peers = std::ranges::count_if(managed.own.ports, speaksBgp);
  if (dialect == Dialect::From515 || peers <= kMostOldPeers) return "";
  return fmt::format("it has {} BGP peers, and over {} need Cumulus Linux 5.15", peers,
                     kMostOldPeers);
}

bool isIdle(const Tree& applied) {
  return std::ranges::none_of(childrenOf(applied, "interface"),
                              [](const std::string& name) { return name.starts_with("swp"); });
}

}  // namespace rackform::cumulus
