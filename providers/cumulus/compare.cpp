// What must be set and unset on a switch. It keeps no record of what rackform set before: a thing
// goes only if the site declares something else in its place.

#include <fmt/format.h>

#include <algorithm>
#include <charconv>

#include "providers/cumulus/config.hpp"

namespace rackform::cumulus {
namespace {

class Comparer {
 public:
  Comparer(const ManagedSwitch& managed, Dialect dialect, const Tree& applied)
      : fabric_(managed.fabric),
        own_(managed.own),
        dialect_(dialect),
        applied_(applied),
        wanted_(wantedConfig(managed, dialect)),
        vrfs_(childrenOf(applied, "vrf")) {}

  Comparison compare(Comparison begun) && {
    result_ = std::move(begun);
    for (const auto& [cage, parts] : own_.breakouts) compareCage(cage, parts);
    for (const auto& port : own_.ports) comparePort(port);
    for (const auto& [name, vni] : fabric_.vrfs) keepOnlyWanted("vrf " + name + " evpn vni");
    for (const auto& [id, vlan] : fabric_.vlans) compareVlan(id, vlan);
    // Other loopback addresses are someone else's.
    dropUnwanted(fmt::format("interface lo {} {}/32", addressesPath(dialect_),
                             leafAt(applied_, "router bgp router-id")));
    if (fabric_.adaptiveRouting == false) dropUnwanted("router adaptive-routing");

    const Tree left = edited(applied_, result_.edit);
    for (const auto& [path, value] : wanted_) {
      if (value.empty() ? !has(left, path) : leafAt(left, path) != value)
        result_.edit.set[path] = value;
    }
    return std::move(result_);
  }

 private:
  void drop(const std::string& path) {
    if (has(applied_, path)) result_.edit.unset.insert(path);
  }

  void dropUnwanted(const std::string& path) {
    if (!has(wanted_, path)) drop(path);
  }

  /// For a set in which the site names every member, if it names any.
  void keepOnlyWanted(const std::string& path) {
    if (!has(wanted_, path)) return;
    for (const auto& member : childrenOf(applied_, path)) dropUnwanted(path + ' ' + member);
  }

  void dropSessions(const std::string& port) {
    for (const auto& vrf : vrfs_)
      dropUnwanted(fmt::format("vrf {} router bgp neighbor {}", vrf, port));
  }

  /// The ports of another breakout cease to exist, and NVUE refuses to keep settings for them.
  void compareCage(int cage, int parts) {
    const auto name = fmt::format("swp{}", cage);
    const auto breakout = "interface " + name + " link breakout";
    keepOnlyWanted(breakout);
    if (parts == 1 && !has(applied_, breakout + " 1x")) drop(breakout);
    if (parts > 1 && !has(applied_, fmt::format("{} {}x", breakout, parts))) {
      for (const auto& key : childrenOf(applied_, "interface " + name)) {
        if (key != "type" && key != "link" && key != "description")
          drop(fmt::format("interface {} {}", name, key));
      }
      dropSessions(name);
    }
    constexpr int kMostParts = 8;
    for (int part = parts == 1 ? 0 : parts; part < kMostParts; ++part) {
      const auto gone = fmt::format("{}s{}", name, part);
      if (!has(applied_, "interface " + gone)) continue;
      drop("interface " + gone);
      dropSessions(gone);
    }
  }

  void comparePort(const EthernetIntent::Port& port) {
    const std::string at = "interface " + port.name + ' ';
    keepOnlyWanted(at + "link state");
    keepOnlyWanted(at + addressesPath(dialect_));
    if (fabric_.adaptiveRouting == false) dropUnwanted(at + "router adaptive-routing");
    if (!port.toSwitch && port.membership.vrf.empty() && !port.membership.bridged()) {
      leaveDeclaredNetworks(port, at);
      return;
    }
    dropUnwanted(at + vrfPath(dialect_));
    dropUnwanted(at + "bridge");
    dropSessions(port.name);
    if (!port.membership.bridged()) return;
    drop(at + addressesPath(dialect_));
    keepOnlyWanted(at + "bridge domain");
    const std::string bridge = at + "bridge domain br_default ";
    for (const char* key : {"access", "untagged", "vlan"}) dropUnwanted(bridge + key);
    keepOnlyWanted(bridge + "vlan");
  }

  /// A host that is a member of nothing leaves the networks that list their members. It stays in
  /// one that the site has stopped declaring, since deleting YAML must not join tenants.
  void leaveDeclaredNetworks(const EthernetIntent::Port& port, const std::string& at) {
    const std::string vrf = leafAt(applied_, at + vrfPath(dialect_));
    if (fabric_.vrfs.contains(vrf)) {
      drop(at + vrfPath(dialect_));
      dropSessions(port.name);
    } else if (!vrf.empty() && vrf != "default") {
      result_.leftIn["the VRF " + vrf].push_back(port.name);
    }

    const std::string bridge = at + "bridge domain br_default ";
    auto carried = childrenOf(applied_, bridge + "vlan");
    if (has(applied_, bridge + "access")) carried.insert(leafAt(applied_, bridge + "access"));
    auto others = carried;
    for (const auto& [id, vlan] : fabric_.vlans) others.erase(std::to_string(id));
    // A bridged port with no list of its own would carry every VLAN.
    if (port.address != 0 || (others.empty() && !carried.empty())) {
      drop(at + "bridge");
      return;
    }
    for (const auto& id : carried) {
      if (others.contains(id)) {
        result_.leftIn["the VLAN " + id].push_back(port.name);
        continue;
      }
      drop(bridge + "vlan " + id);
      for (const char* key : {"access", "untagged"}) {
        if (leafAt(applied_, bridge + key) == id) drop(bridge + key);
      }
    }
  }

  void compareVlan(int id, const EthernetIntent::Vlan& vlan) {
    keepOnlyWanted(fmt::format("bridge domain br_default vlan {} vni", id));
    const auto at = fmt::format("interface vlan{} ", id);
    if (!wanted_.contains(at + "type")) return;
    keepOnlyWanted(at + addressesPath(dialect_));
    keepOnlyWanted(at + gatewayPath(dialect_) + " address");
    keepOnlyWanted(at + gatewayPath(dialect_) + " state");
    const std::string vrf = leafAt(applied_, at + vrfPath(dialect_));
    if (vlan.vrf.empty() && fabric_.vrfs.contains(vrf)) drop(at + vrfPath(dialect_));
  }

  const EthernetIntent& fabric_;
  const EthernetIntent::Switch& own_;
  Dialect dialect_;
  const Tree& applied_;
  Tree wanted_;
  std::set<std::string> vrfs_;  // On the switch.
  Comparison result_;
};

/// Adds to a bridged port the VLANs that it carries and the site has stopped declaring.
void keepUndeclaredVlans(EthernetIntent::Port& port, const EthernetIntent& fabric,
                         const Tree& applied, Comparison& kept) {
  const std::string bridge = "interface " + port.name + " bridge domain br_default ";
  const std::string native =
      leafAt(applied, bridge + "access") + leafAt(applied, bridge + "untagged");
  auto carried = childrenOf(applied, bridge + "vlan");
  carried.insert(native);
  for (const auto& text : carried) {
    int id = 0;
    std::from_chars(text.data(), text.data() + text.size(), id);
    if (id == 0 || std::to_string(id) != text || fabric.vlans.contains(id)) continue;
    if (text != native) {
      port.membership.tagged.push_back(id);
    } else if (port.membership.untagged == 0) {
      port.membership.untagged = id;
    } else {
      continue;
    }
    kept.leftIn["the VLAN " + text].push_back(port.name);
  }
}

}  // namespace

Comparison compare(const ManagedSwitch& managed, Dialect dialect, const Tree& applied) {
  EthernetIntent::Switch own = managed.own;
  Comparison kept;
  for (auto& port : own.ports) {
    if (port.membership.bridged()) keepUndeclaredVlans(port, managed.fabric, applied, kept);
  }
  const ManagedSwitch widened{managed.name, managed.fabric, own};
  return Comparer(widened, dialect, applied).compare(std::move(kept));
}

}  // namespace rackform::cumulus
