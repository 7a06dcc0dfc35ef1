#include "providers/cumulus/access_guard.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "engine/base/text.hpp"

namespace rackform::cumulus {
namespace {

bool isWithin(const std::string& path, const std::string& branch) {
  return path == branch || path.starts_with(branch + ' ');
}

/// A list of what may be touched, so that a mistake in the generator cannot reach eth0, the
/// management VRF, users, the API or an ACL.
bool isFabricPath(const std::string& path) {
  const auto words = split(path, ' ');
  const std::string& top = words.front();
  if (top == "system") return path == "system hostname";
  if (words.size() < 2) return false;
  if (top == "vrf") return words[1] != "mgmt" && words.size() > 2;
  if (top == "interface") {
    const bool ours =
        words[1].starts_with("swp") || words[1].starts_with("vlan") || words[1] == "lo";
    return ours && (words.size() == 2 || words[2] != "acl");
  }
  return top == "bridge" || top == "evpn" || top == "nve" || top == "qos" || top == "router";
}

/// The branches of the configuration that the way in depends on, each with its interface.
class WayIn {
 public:
  WayIn(const Tree& applied, Dialect dialect, std::vector<std::string> addresses)
      : applied_(applied), interfaces_(childrenOf(applied, "interface")) {
    for (const auto& listening : childrenOf(applied, "system api listening-address"))
      addresses.push_back(listening);
    for (const auto& name : interfaces_) {
      const std::string at = "interface " + name + ' ';
      bool used = leafAt(applied, at + vrfPath(dialect)) == "mgmt" ||
                  has(applied, at + addressesPath(dialect) + " dhcp") ||
                  leafAt(applied, at + "ipv4 dhcp-client state") == "enabled";
      for (const auto& set : {addressesPath(dialect), std::string("ipv6 address"),
                              gatewayPath(dialect) + " address"}) {
        for (const auto& address : childrenOf(applied, at + set)) {
          if (std::ranges::count(addresses, address.substr(0, address.find('/'))) == 0) continue;
          branches_[at + set + ' ' + address] = name;
          used = name != "lo";  // Which may gain other addresses.
        }
      }
      if (used) keep(name, name);
    }
  }

  const std::map<std::string, std::string>& branches() const { return branches_; }

 private:
  void keep(const std::string& name, const std::string& way) {
    const std::string at = "interface " + name;
    if (!branches_.emplace(at, way).second) return;
    if (const auto dot = name.find('.'); dot != std::string::npos) keep(name.substr(0, dot), way);
    if (const auto part = name.find('s', 3); name.starts_with("swp") && part != std::string::npos)
      branches_["interface " + name.substr(0, part) + " link breakout"] = way;
    for (const auto& member : childrenOf(applied_, at + " bond member")) keep(member, way);
    if (name.starts_with("vlan")) {
      const std::string id = leafAt(applied_, at + " vlan");
      keepVlan(id.empty() ? name.substr(4) : id, way);
    }
  }

  void keepVlan(const std::string& id, const std::string& way) {
    branches_["bridge domain br_default vlan " + id] = way;
    for (const auto& name : interfaces_) {
      const std::string at = "interface " + name + " bridge domain br_default";
      if (!has(applied_, at)) continue;
      const bool carries = has(applied_, at + " access")
                               ? leafAt(applied_, at + " access") == id
                               : !has(applied_, at + " vlan") || has(applied_, at + " vlan all") ||
                                     has(applied_, at + " vlan " + id);
      if (carries) keep(name, way);
    }
  }

  const Tree& applied_;
  std::set<std::string> interfaces_;
  std::map<std::string, std::string> branches_;
};

}  // namespace

std::string threatToAccess(const Edit& edit, const Tree& applied, Dialect dialect,
                           const std::vector<std::string>& reachedAt) {
  const WayIn wayIn(applied, dialect, reachedAt);
  std::vector<std::string> paths(edit.unset.begin(), edit.unset.end());
  for (const auto& [path, value] : edit.set) paths.push_back(path);
  for (const auto& path : paths) {
    if (!isFabricPath(path) || leafAt(edit.set, path) == "mgmt") {
      return fmt::format("'{}' is of its management access", printable(path, 200));
    }
    for (const auto& [branch, way] : wayIn.branches()) {
      if (!isWithin(path, branch) && !isWithin(branch, path)) continue;
      return fmt::format("it is managed through {}, and the design would change '{}'",
                         printable(way, 40), printable(path, 200));
    }
  }
  return "";
}

}  // namespace rackform::cumulus
