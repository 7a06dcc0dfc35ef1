// LLDP neighbours, as NVUE, lldpctl and NetQ give them.

#include <algorithm>
#include <limits>
#include <map>
#include <optional>
#include <set>

#include "engine/base/error.hpp"
#include "engine/base/text.hpp"
#include "engine/domain/addressing.hpp"
#include "engine/domain/cabling/dump_builder.hpp"
#include "engine/domain/cabling/dump_json.hpp"
#include "engine/domain/cabling/dump_lines.hpp"

namespace rackform::cabling::dumps {
namespace {

struct LldpPort {
  std::string device;
  std::string port;
  std::string mac;
  bool isSwitch = false;
};

/// A host that runs containers advertises itself as a bridge, so the port's name tells better.
bool isSwitchPortName(std::string_view port) {
  return port.starts_with("swp") || port.starts_with("Ethernet");
}

bool isManagementPort(std::string_view port) {
  return port == "eth0" || port == "eth1" || port.starts_with("mgmt");
}

/// lldpd names a host's port by its MAC, and gives the interface as the description.
LldpPort advertised(std::string_view device, std::string_view id, std::string_view description) {
  LldpPort peer{.device = std::string(device), .port = std::string(id)};
  if (const auto mac = normalMac(id)) {
    peer.mac = *mac;
    peer.port = description.find(' ') == std::string_view::npos ? description : "";
  }
  peer.isSwitch = isSwitchPortName(peer.port);
  return peer;
}

/// "400G", "100M".
double ethernetGbps(std::string_view speed) {
  Cursor cursor(speed);
  double value = cursor.number();
  if (cursor.skip(".5")) value += 0.5;
  return cursor.skip("G") ? value : cursor.skip("M") ? value / 1000 : 0;
}

class Neighbourhood {
 public:
  /// A host is a node for each of its ports, as on InfiniBand. So is a switch with no name.
  SeenEnd add(const LldpPort& end) {
    const bool named = isGivenName(end.device) && !normalMac(end.device);
    int node = static_cast<int>(seen.nodes.size());
    if (end.isSwitch && named) node = switches_.try_emplace(end.device, node).first->second;
    if (std::size_t(node) == seen.nodes.size()) {
      seen.nodes.push_back({.kind = end.isSwitch ? SeenNode::Kind::Switch : SeenNode::Kind::Adapter,
                            .description = printable(end.device),
                            .name = named ? printable(end.device) : "",
                            .adapter = end.isSwitch ? "" : printable(end.port)});
    }
    return {.node = node, .port = printable(end.port), .mac = end.mac};
  }

  /// A port has one cable, though a cable between two ports of one switch is reported twice.
  void connect(const LldpPort& own, const LldpPort& peer, std::string_view speed = {}) {
    SeenEnd one = add(own);
    if (!taken_.insert(portKey(one)).second) return;
    SeenEnd other = add(peer);
    taken_.insert(portKey(other));
    seen.links.push_back({std::move(one), std::move(other), ethernetGbps(speed), printable(speed)});
  }

  Seen seen{.medium = fabric::Medium::Ethernet};

 private:
  std::map<std::string, int> switches_;
  std::set<std::string> taken_;
};

/// A neighbour outlives its cable until it ages out.
bool isLinkDown(JsonView link) {
  if (link["oper-status"].exists()) return link["oper-status"].view() == "down";
  return link["state"]["down"].exists();
}

void readNvueInterfaces(JsonView interfaces, const std::string& device, Neighbourhood& around) {
  around.add({.device = device, .isSwitch = true});
  for (const auto& member : interfaces.members()) {
    const JsonView interface = member.value();
    if (isManagementPort(member.key()) || isLinkDown(interface["link"])) continue;
    std::optional<LldpPort> newest;
    std::int64_t least = 0;
    for (const auto& entry : interface["lldp"]["neighbor"].members()) {
      const JsonView neighbour = entry.value();
      const auto age = neighbour["age"].integer().value_or(std::numeric_limits<int>::max());
      if (newest && age >= least) continue;
      least = age;
      const auto name = neighbour["chassis"]["system-name"].view();
      newest =
          advertised(name.empty() ? std::string_view(entry.key()) : name,
                     neighbour["port"]["name"].view(), neighbour["port"]["description"].view());
    }
    if (!newest) continue;
    around.connect({.device = device, .port = member.key(), .isSwitch = true}, *newest,
                   interface["link"]["speed"].view());
  }
}

/// `-f json0` makes a list of everything, and `-f json` only of what there are several of.
JsonView firstOf(JsonView view) {
  return view.items().empty() ? view : JsonView(view.items()[0]);
}

std::string_view lldpctlText(JsonView view) {
  view = firstOf(view);
  return view["value"].exists() ? view["value"].view() : view.view();
}

void readLldpctlInterface(std::string_view name, JsonView interface, const std::string& device,
                          Neighbourhood& around) {
  const auto chassis = firstOf(interface["chassis"]);
  const auto port = firstOf(interface["port"]);
  // `-f json` files a chassis under its name, if it has one.
  const bool keyed = !chassis["id"].exists() && chassis.members().size() == 1;
  const auto peer = advertised(
      keyed ? std::string_view(chassis.members().begin()->key()) : lldpctlText(chassis["name"]),
      lldpctlText(port["id"]), lldpctlText(port["descr"]));
  if (!port.exists()) return;
  around.connect({.device = device, .port = std::string(name), .isSwitch = isSwitchPortName(name)},
                 peer);
}

void readLldpctl(JsonView interfaces, const std::string& device, Neighbourhood& around) {
  std::vector<std::pair<std::string_view, JsonView>> all;
  const auto gather = [&](JsonView entry) {
    if (entry["name"].exists()) {
      all.emplace_back(entry["name"].view(), entry);
      return;
    }
    for (const auto& member : entry.members()) all.emplace_back(member.key(), member.value());
  };
  gather(interfaces);
  for (const auto& entry : interfaces.items()) gather(entry);
  const bool isSwitch =
      std::ranges::any_of(all, [](const auto& entry) { return isSwitchPortName(entry.first); });
  for (const auto& [name, interface] : all) {
    if (!isSwitch || isSwitchPortName(name)) readLldpctlInterface(name, interface, device, around);
  }
}

/// `GET /` puts the interfaces one level down.
JsonView interfacesIn(JsonView document) {
  return document["interface"].exists() ? document["interface"] : document;
}

}  // namespace

bool isNeighbours(JsonView document) {
  return document["lldp"].exists() ||
         std::ranges::any_of(interfacesIn(document).members(), [](const auto& member) {
           const JsonView interface = member.value();
           return isSwitchPortName(member.key()) || interface["lldp"]["neighbor"].exists();
         });
}

Seen readNeighbours(JsonView document, const std::string& device) {
  Neighbourhood around;
  if (document["lldp"].exists()) {
    readLldpctl(firstOf(document["lldp"])["interface"], device, around);
  } else {
    readNvueInterfaces(interfacesIn(document), device, around);
  }
  around.seen.asked = {device};
  return std::move(around.seen);
}

bool isNetqGraph(JsonView document) {
  return firstOf(document)["links"].exists() && firstOf(document)["nodes"].exists();
}

Seen readNetqGraph(JsonView document) {
  const auto graph = firstOf(document);
  std::map<std::string_view, JsonView> devices;
  for (const JsonView tier : graph["nodes"].items()) {
    devices[tier["id"].view()] = tier;
    for (const JsonView node : tier["compounded_nodes"].items()) devices[node["id"].view()] = node;
  }
  const auto portOf = [&](JsonView end) {
    const auto found = devices.find(end["node"].view());
    if (found == devices.end()) throw Error("has a link to a node that it does not list");
    auto port = advertised(found->second["name"].view(), end["interface"].view(), "");
    port.isSwitch = port.isSwitch || found->second["device_type"].view() == "switch";
    return port;
  };
  Neighbourhood around;
  const auto readCable = [&](JsonView cable) {
    const auto& ends = cable["interfaces"].items();
    if (ends.size() != 2) throw Error("has a link that does not have two ends");
    const auto one = portOf(ends[0]);
    const auto other = portOf(ends[1]);
    const auto manages = [](const LldpPort& end) {
      return end.isSwitch && isManagementPort(end.port);
    };
    if (!manages(one) && !manages(other)) around.connect(one, other);
  };
  for (const JsonView bundle : graph["links"].items()) {
    if (!bundle["compounded_links"].exists()) readCable(bundle);
    for (const auto& cable : bundle["compounded_links"].items()) readCable(cable);
  }
  return std::move(around.seen);
}

}  // namespace rackform::cabling::dumps
