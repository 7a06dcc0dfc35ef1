#pragma once

// NVUE's configuration in one normal form, so that two can be compared. Heavy: it deals in JSON.

#include <map>
#include <set>
#include <string>
#include <vector>

#include "engine/base/json.hpp"

namespace rackform::cumulus {

/// Each leaf as `nv set` takes it: "interface swp1 link mtu" -> "9216". A member of a set, which
/// NVUE writes as an empty map, has an empty value.
using Tree = std::map<std::string, std::string>;

/// Numbers become their digits, and truth values "on" or "off". Nulls and the header are left out.
Tree treeFrom(JsonView config);
/// A value of digits alone becomes a number.
json::object jsonOf(const Tree& tree);
/// In the form of /etc/nvue.d/startup.yaml.
std::string startupYaml(const Tree& tree);

/// Whether there is a leaf at the path or below it.
bool has(const Tree& tree, const std::string& path);
/// Empty if there is no such leaf.
std::string leafAt(const Tree& tree, const std::string& path);
/// The names one level below the path.
std::set<std::string> childrenOf(const Tree& tree, const std::string& path);
std::string digestOf(const Tree& tree);

/// What turns one configuration into another. The paths in `unset` go first, with all below them.
struct Edit {
  std::set<std::string> unset;
  Tree set;

  bool empty() const { return unset.empty() && set.empty(); }
};

/// The body of a PATCH that unsets these paths.
json::object nullsAt(const std::set<std::string>& paths);
Tree edited(Tree tree, const Edit& edit);
/// Differs if the edit does, or any value that it replaces.
std::string digestOf(const Edit& edit, const Tree& before);

}  // namespace rackform::cumulus
