#include "providers/sim/cumulus/nvue_tree.hpp"

#include <fmt/format.h>

#include <set>

namespace rackform::sim {
namespace {

std::string wrongDialect(std::string_view key, JsonView value, bool ofInterface, bool old) {
  const std::string_view text = value.view();
  const bool newer = text == "enabled" || text == "disabled" || key == "vrr-state" ||
                     (ofInterface && (key == "ipv4" || key == "vrf"));
  const bool older =
      key == "enable" || text == "on" || text == "off" || (ofInterface && key == "ip");
  return (old ? newer : older) ? fmt::format("Unevaluated properties are not allowed ('{}')", key)
                               : "";
}

/// `depth` counts from the name of an interface.
std::string objectionBelow(JsonView branch, bool inInterfaces, int depth, bool old) {
  for (const auto& member : branch.members()) {
    const JsonView value = member.value();
    if (value.boolean()) return fmt::format("'{}' is not of type 'string'", member.key());
    const bool numeric = member.key() == "mtu" || member.key() == "autonomous-system";
    if (numeric && value.exists() && !value.integer())
      return fmt::format("'{}' is not of type 'integer'", member.key());
    auto objection = wrongDialect(member.key(), value, inInterfaces && depth == 1, old);
    if (objection.empty()) objection = objectionBelow(value, inInterfaces, depth + 1, old);
    if (!objection.empty()) return objection;
  }
  return "";
}

bool portExists(JsonView interfaces, const std::string& name) {
  const auto split = name.find('s', 1);
  const auto& breakout = interfaces[name.substr(0, split)]["link"]["breakout"].members();
  const int parts = breakout.empty() ? 1 : breakout.begin()->key().front() - '0';
  if (split == std::string::npos) return parts == 1;
  return parts > 1 && name.size() == split + 2 && name.back() - '0' < parts;
}

std::string portObjection(JsonView config, const std::string& name, bool old) {
  const JsonView port = config["interface"][name];
  const JsonView addresses = port[old ? "ip" : "ipv4"]["address"];
  const std::string vrf = (old ? port["ip"] : port)["vrf"].text();
  const JsonView bridged = port["bridge"]["domain"]["br_default"];
  const bool used = addresses.exists() || bridged.exists() || !vrf.empty();
  if (port["link"]["breakout"].members().size() > 1 || port["link"]["state"].members().size() > 1)
    return "it has two breakouts or two states";
  if (name.starts_with("swp") && (used || name.find('s', 1) != std::string::npos) &&
      !portExists(config["interface"], name)) {
    return "the breakout of its cage has no such port";
  }
  if (!vrf.empty() && vrf != "default" && vrf != "mgmt" && !config["vrf"][vrf].exists())
    return "its VRF is not defined";
  if (bridged.exists() && (addresses.exists() || !vrf.empty())) return "it is bridged and routed";
  if (bridged["access"].exists() && bridged["vlan"].exists())
    return "it is an access port and a trunk";
  const auto access = bridged["access"].integer();
  if (access && !config["bridge"]["domain"]["br_default"]["vlan"][std::to_string(*access)].exists())
    return "its VLAN is not on the bridge";
  return "";
}

}  // namespace

json::object factoryConfig(bool old) {
  return json::parse(fmt::format(R"({{
    "interface": {{"eth0": {{"type": "eth", {}}}}},
    "system": {{"hostname": "cumulus", "aaa": {{"user": {{"cumulus": {{"role": "system-admin"}}}}}},
               "api": {{"port": 8765}}}}}})",
                                 old ? R"("ip": {"address": {"dhcp": {}}, "vrf": "mgmt"})"
                                     : R"("ipv4": {"dhcp-client": {"state": "enabled"}},
                                          "vrf": "mgmt")"))
      .as_object();
}

void mergePatch(json::object& config, const json::object& patch) {
  for (const auto& member : patch) {
    const json::object* below = member.value().if_object();
    if (member.value().is_null()) {
      config.erase(member.key());
    } else if (below == nullptr) {
      config[member.key()] = member.value();
    } else {
      json::value& place = config[member.key()];
      mergePatch(place.is_object() ? place.as_object() : place.emplace_object(), *below);
      if (place.as_object().empty() && !below->empty()) config.erase(member.key());
    }
  }
}

std::string schemaObjection(const json::object& patch, bool old) {
  static const std::set<std::string_view> kRoots{"acl", "bridge", "evpn",    "interface", "nve",
                                                 "qos", "router", "service", "system",    "vrf"};
  for (const auto& root : patch) {
    if (!kRoots.contains(root.key())) return fmt::format("'{}' was unexpected", root.key());
    auto objection = objectionBelow(root.value(), root.key() == "interface", 0, old);
    if (!objection.empty()) return objection;
  }
  return "";
}

std::string consistencyObjection(JsonView config, bool old) {
  for (const auto& port : config["interface"].members()) {
    const auto objection = portObjection(config, port.key(), old);
    if (!objection.empty()) return fmt::format("Invalid config for {}: {}", port.key(), objection);
  }
  for (const auto& vrf : config["vrf"].members()) {
    if (JsonView(vrf.value())["evpn"]["vni"].members().size() > 1)
      return fmt::format("The VRF {} has more than one VNI", vrf.key());
    for (const auto& peer : JsonView(vrf.value())["router"]["bgp"]["neighbor"].members()) {
      if (!peer.key().starts_with("swp")) continue;
      const JsonView port = config["interface"][peer.key()];
      const std::string_view own = (old ? port["ip"] : port)["vrf"].view();
      if (!port.exists() || (own.empty() ? "default" : own) != std::string_view(vrf.key()))
        return fmt::format("The neighbor {} is not in the VRF {}", peer.key(), vrf.key());
    }
  }
  return "";
}

json::value managementOf(JsonView config) {
  json::array parts;
  for (const JsonView part : {config["interface"]["eth0"], config["vrf"]["mgmt"], config["acl"],
                              config["system"]["aaa"], config["system"]["api"]}) {
    parts.push_back(part.exists() ? *part.value() : json::value());
  }
  return parts;
}

}  // namespace rackform::sim
