#pragma once

#include <map>
#include <string>
#include <vector>

#include "engine/kinds/lowering.hpp"
#include "engine/kinds/rack_groups.hpp"

namespace rackform::kinds {

/// Completes "r1-p01 is ..." if such a device cannot have the field `key`; else it is empty.
std::string misfitOn(Role role, const std::string& key);

/// A group's own fields, from a Rack's spec or from an override.
Fields readGroupLayer(const Node& holder, const RackGroup& group, Lowering& lowering);

/// The `overrides` of one Rack document.
class RackOverrides {
 public:
  /// Which overrides name a rack or tray. Those with equal matches have equal settings.
  using Matches = std::vector<std::size_t>;

  RackOverrides(const Node& overrides, Lowering& lowering);

  /// Ask once for every rack and tray there is. `group` is null for a rack. Reports the fields that
  /// such a target does not take.
  Matches match(const std::string& target, const RackGroup* group);

  /// The matches as one layer: with a `group`, what a rack's overrides give the trays of that
  /// group. Reports where they disagree.
  Fields layer(const Matches& matches, const std::string& target, const RackGroup* group) const;

  /// Reports the overrides that name what match() was never asked about.
  void reportUnmatched() const;

  /// False if a mistake hides what an override sets, or whom it names.
  bool complete() const { return complete_; }

 private:
  struct Override {
    const Entry* entry;
    Fields own;
    std::map<Role, Fields> groups;  // Each over `own`.
    std::size_t matched = 0;
  };

  void addTargets(const Node& key, std::size_t index);
  bool checkFieldsFit(const Node& body, const std::string& target, const RackGroup* group) const;

  Lowering& lowering_;
  std::vector<Override> overrides_;
  std::map<std::string, Matches> unmatched_;
  std::vector<std::string> targets_;
  bool complete_ = true;
};

}  // namespace rackform::kinds
