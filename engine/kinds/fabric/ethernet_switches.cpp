// The switches of an Ethernet fabric that have an address: their devices, ports and teams.

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cctype>
#include <charconv>
#include <set>
#include <tuple>

#include "engine/base/digest.hpp"
#include "engine/base/names.hpp"
#include "engine/base/text.hpp"
#include "engine/kinds/address.hpp"
#include "engine/kinds/fabric/ethernet.hpp"

namespace rackform::kinds {
namespace {

using fabric::Presence;
using fabric::Tier;

constexpr int kNvuePort = 8765;
constexpr int kMostParts = 8;

Endpoint nvueEndpoint(std::string_view text) {
  Endpoint endpoint = parseEndpoint(text);
  if (text.ends_with('/')) text.remove_suffix(1);
  const auto colon = text.rfind(':');
  const bool hasPort = colon != std::string_view::npos &&
                       text.find_first_not_of("0123456789", colon + 1) == std::string_view::npos;
  if (!hasPort) endpoint.port = kNvuePort;
  return endpoint;
}

struct FrontPort {
  int cage = 0;
  int part = -1;  // If the cage is whole.
};

/// "swp4" or "swp4s1".
std::optional<FrontPort> frontPortNamed(const std::string& name) {
  if (!name.starts_with("swp")) return std::nullopt;
  FrontPort port;
  const char* end = name.data() + name.size();
  const char* rest = std::from_chars(name.data() + 3, end, port.cage).ptr;
  if (rest != end) std::from_chars(rest + 1, end, port.part);
  const auto spelt =
      fmt::format("swp{}{}", port.cage, port.part < 0 ? "" : fmt::format("s{}", port.part));
  if (spelt != name || port.cage < 1 || port.part >= kMostParts) return std::nullopt;
  return port;
}

bool isHostName(const std::string& name) {
  return std::isalpha(static_cast<unsigned char>(name.front())) != 0 &&
         std::ranges::all_of(name, [](unsigned char c) { return std::isalnum(c) || c == '-'; });
}

class SwitchLowering {
 public:
  SwitchLowering(FabricLowering& from, const Memberships& memberships, EthernetIntent& intent)
      : from_(from),
        section_(from.spec()["ethernet"]),
        design_(from.fabric.design),
        memberships_(memberships),
        intent_(intent) {
    for (const auto& node : design_.nodes) {
      if (node.isSwitch()) nodes_[node.name] = &node;
    }
  }

  void lower() {
    const auto* listed = section_.find("switches");
    if (listed == nullptr) return;
    if (section_["access"].isAbsent()) {
      from_.errors().add(*listed->key, "the switches need 'access', with a password");
    }
    for (const auto& [names, addresses] : listed->value->entries) addSwitches(*names, *addresses);
    if (listed->value->isMap() && from_.errors().empty()) warnOfUnlisted(*listed->key);
    std::ranges::sort(from_.fabric.devices, naturalLess);
    if (!intent_.configuresSwitches) return;
    for (const auto& cable : design_.cables) {
      addPort(cable, cable.lower, cable.upper);
      addPort(cable, cable.upper, cable.lower);
    }
    formTeams();
    for (auto& [name, one] : intent_.switches) {
      findBreakouts(name, one);
      addSettings(name, one);
    }
  }

 private:
  std::vector<Address> addressesOf(const Node& patterns) const {
    std::vector<Address> found;
    const auto add = [&](const Node& pattern) {
      if (!pattern.isScalar()) return;
      try {
        refuseCredentials(pattern.text);
        for (const auto& text : from_.lowering.fleet.expand(pattern.text, pattern))
          found.push_back({nvueEndpoint(text), &pattern});
      } catch (const Error& error) {
        from_.errors().add(pattern, error.what());
      }
    };
    add(patterns);
    for (const auto& item : patterns.items) add(*item);
    return found;
  }

  void addSwitches(const Node& pattern, const Node& patterns) {
    const auto names = from_.lowering.fleet.expandNames(pattern);
    const auto addresses = addressesOf(patterns);
    if (names.empty() || addresses.empty()) return;
    if (names.size() != addresses.size()) {
      from_.errors().add(
          patterns, fmt::format("this gives {} address{} for {}", addresses.size(),
                                addresses.size() == 1 ? "" : "es", counted(names.size(), "name")));
      return;
    }
    for (std::size_t at = 0; at < names.size(); ++at) {
      const auto found = nodes_.find(names[at]);
      if (found == nodes_.end()) {
        from_.errors().add(pattern, fmt::format("the fabric has no switch {}; it has {}",
                                                config::inQuotes(names[at]), switchNames()));
        return;
      }
      addSwitch(*found->second, pattern, addresses[at]);
    }
  }

  std::string switchNames(bool unlistedOnly = false) const {
    std::vector<std::string> names;
    for (const auto& [name, node] : nodes_) {
      const bool unlisted = node->presence == Presence::Expected && !sources_.contains(name);
      if (unlisted || !unlistedOnly) names.push_back(name);
    }
    return printable(joined(foldNames(std::move(names)), ", "), 200);
  }

  void warnOfUnlisted(const Node& key) const {
    const auto names = switchNames(true);
    if (names.empty()) return;
    from_.lowering.warnings.add(key,
                                "with no address, these are neither read nor configured: " + names);
  }

  void addSwitch(const fabric::Node& node, const Node& name, const Address& address) {
    if (!sources_.emplace(node.name, &name).second) {
      from_.errors().addOnce(name, node.name + " is given an address twice");
      return;
    }
    if (intent_.configuresSwitches && !isHostName(node.name)) {
      from_.errors().addOnce(name, config::inQuotes(node.name) +
                                       " cannot be a switch's host name, by which LLDP knows it: "
                                       "use letters, digits and '-', starting with a letter");
    }
    refuseIfInFabric(node.name, address);
    Device device{
        .name = node.name,
        .role = Role::FabricSwitch,
        .lifecycle = node.presence == Presence::Expected ? Lifecycle::Active : Lifecycle::Planned,
        .labels = {{"tier", std::string(nameOf(node.tier))}}};
    if (node.rail != 0) device.labels["rail"] = std::to_string(node.rail);
    if (node.plane != 0) device.labels["plane"] = std::to_string(node.plane);
    from_.addApiDevice(std::move(device), address.endpoint, name, section_["access"], "cumulus");
    intent_.switches[node.name] = {.tier = node.tier, .loopback = node.loopback, .asn = node.asn};
  }

  void refuseIfInFabric(const std::string& name, const Address& address) const {
    const auto number = parseIpv4(address.endpoint.host);
    for (const auto& [what, range] : from_.lowering.fabricAddresses) {
      if (!number || !range.contains(*number)) continue;
      from_.errors().addOnce(*address.source,
                             fmt::format("{} is managed at {}, which is among {}; rackform must "
                                         "reach it by a network that it does not configure",
                                         name, address.endpoint.host, what));
    }
  }

  void addPort(const fabric::Cable& cable, const fabric::End& own, const fabric::End& far) {
    const auto found = intent_.switches.find(design_.nodeAt(own).name);
    if (found == intent_.switches.end()) return;
    const auto& peer = design_.nodeAt(far);
    EthernetIntent::Port port{.name = own.port,
                              .peer = peer.name,
                              .toSwitch = peer.isSwitch(),
                              .expected = design_.presenceOf(cable) == Presence::Expected,
                              .address = cable.hostAddress == 0 ? 0 : cable.hostAddress + 1};
    const auto joined = memberships_.find({peer.name, far.port});
    if (joined != memberships_.end()) port.membership = joined->second;
    found->second.ports.push_back(std::move(port));
    speeds_[found->first].push_back(cable.gbps);
  }

  /// A site's own plan names no model, so split cages of one speed are taken to be split alike.
  void findBreakouts(const std::string& name, EthernetIntent::Switch& one) {
    const auto refuse = [&](const std::string& trouble) {
      from_.errors().addOnce(*sources_.at(name), name + " cannot be configured: " + trouble);
    };
    const auto& speeds = speeds_[name];
    std::map<int, int> partsAt;  // By speed.
    std::vector<FrontPort> ports;
    for (const auto& port : one.ports) {
      const auto front = frontPortNamed(port.name);
      if (!front) {
        refuse(config::inQuotes(port.name) + " is not a front port such as swp4 or swp4s0");
        return;
      }
      int& parts = partsAt[speeds.at(ports.size())];
      parts = std::max({parts, 2, static_cast<int>(std::bit_ceil(unsigned(front->part + 1)))});
      if (const auto& demand = from_.fabric.demand)
        parts = demand->model.portsPerCage(demand->portGbps);
      ports.push_back(*front);
    }
    for (std::size_t at = 0; at < ports.size(); ++at) {
      const int parts = ports[at].part < 0 ? 1 : partsAt.at(speeds[at]);
      if (one.breakouts.emplace(ports[at].cage, parts).first->second != parts)
        refuse(fmt::format("its cage {} is split in two ways", ports[at].cage));
    }
    for (const auto& [cage, parts] : one.breakouts) {
      if (!std::has_single_bit(unsigned(parts))) refuse("a cage splits into 2, 4 or 8 ports");
      if (parts == kMostParts && (cage % 2 == 0 || one.breakouts.contains(cage + 1))) {
        refuse(fmt::format("its cage {} is split in 8, which needs an odd cage and takes the next",
                           cage));
      }
    }
  }

  using TeamKey = std::tuple<Tier, int, int, int>;

  static TeamKey teamOf(const fabric::Node& node) {
    if (node.tier == Tier::Leaf) return {node.tier, 0, 0, 0};
    return {node.tier, node.plane, node.pod, node.rail};
  }

  std::string teamName(const TeamKey& key) const {
    const auto& [tier, plane, pod, rail] = key;
    if (tier == Tier::Leaf) return "the leaves of " + from_.fabric.name;
    std::string name = fmt::format("the {}s of {}", nameOf(tier), from_.fabric.name);
    if (design_.planes > 1) name += fmt::format(", plane {}", plane);
    if (pod > 1 || rail != 0) name += fmt::format(", pod {}", pod);
    return rail == 0 ? name : name + fmt::format(", rail {}", rail);
  }

  /// No switch may lose all of those above it at once.
  void formTeams() {
    const Node& rollout = section_["rollout"];
    std::map<TeamKey, std::size_t> positions;
    for (const auto& [name, node] : nodes_) {
      const auto [position, added] = positions.emplace(teamOf(*node), intent_.teams.size());
      if (added) {
        const int atOnce = node->tier == Tier::Leaf ? integerOf(rollout["leaves"]).value_or(4)
                                                    : integerOf(rollout["spines"]).value_or(1);
        intent_.teams.push_back({.name = teamName(position->first), .atOnce = atOnce});
      }
      if (node->presence == Presence::Expected)
        intent_.teams[position->second].members.push_back(name);
      if (sources_.contains(name)) intent_.switches.at(name).team = position->second;
    }
    std::map<std::pair<int, std::size_t>, std::set<int>> above;  // By lower switch and team.
    for (const auto& cable : design_.cables) {
      const auto& upper = design_.nodeAt(cable.upper);
      if (!design_.nodeAt(cable.lower).isSwitch() || upper.tier == Tier::Leaf ||
          design_.presenceOf(cable) != Presence::Expected) {
        continue;
      }
      above[{cable.lower.node, positions.at(teamOf(upper))}].insert(cable.upper.node);
    }
    for (const auto& [key, uppers] : above) {
      int& atOnce = intent_.teams[key.second].atOnce;
      atOnce = std::clamp(static_cast<int>(uppers.size()) - 1, 1, atOnce);
    }
  }

  void addSettings(const std::string& name, const EthernetIntent::Switch& one) const {
    const auto add = [&](std::string path, std::string value, const Node& origin) {
      from_.addSetting(name, std::move(path), std::move(value), origin);
    };
    add("loopback", ipv4Text(one.loopback), from_.spec()["loopbacks"]);
    add("asn", std::to_string(one.asn), from_.spec()["firstAsn"]);
    add("mtu", std::to_string(intent_.mtu), section_["mtu"]);
    if (intent_.adaptiveRouting) {
      add("adaptiveRouting", fmt::to_string(*intent_.adaptiveRouting), section_["adaptiveRouting"]);
    }
    add("rollout.rollback", formatDuration(intent_.rollback), section_["rollout"]["rollback"]);
    add("rollout.atOnce", std::to_string(intent_.teams[one.team].atOnce),
        section_["rollout"][one.tier == Tier::Leaf ? "leaves" : "spines"]);
    Sha256 digest;
    for (const auto& port : one.ports) {
      const auto& [vrf, untagged, tagged] = port.membership;
      digest.add(fmt::format("{} {} {} {} {} {}\n", port.name, port.peer, port.address, vrf,
                             untagged, fmt::join(tagged, ",")));
    }
    add("ports", fmt::format("{} #{}", one.ports.size(), digest.finish().substr(0, 16)),
        from_.document.name());
    if (one.tier != Tier::Leaf) return;
    for (const auto& [vrf, vni] : intent_.vrfs)
      add("vrfs." + vrf + ".vni", std::to_string(vni), section_["vrfs"][vrf]["vni"]);
    for (const auto& [id, vlan] : intent_.vlans) {
      auto text = fmt::format("VNI {}", vlan.vni);
      if (vlan.gateway != 0)
        text += fmt::format(", gateway {}/{}", ipv4Text(vlan.gateway), vlan.prefixLength);
      add(fmt::format("vlans.{}", id), vlan.vrf.empty() ? text : text + " in " + vlan.vrf,
          section_["vlans"]);
    }
  }

  FabricLowering& from_;
  const Node& section_;
  const fabric::Design& design_;
  const Memberships& memberships_;
  EthernetIntent& intent_;
  std::map<std::string, const fabric::Node*> nodes_;
  std::map<std::string, const Node*> sources_;      // Where each switch is given its address.
  std::map<std::string, std::vector<int>> speeds_;  // Of each switch's ports, in their order.
};

}  // namespace

void lowerEthernetSwitches(FabricLowering& from, const Memberships& memberships,
                           EthernetIntent& intent) {
  SwitchLowering(from, memberships, intent).lower();
}

}  // namespace rackform::kinds
