#pragma once

#include <array>
#include <string>

#include "engine/inventory/inventory.hpp"

namespace rackform::kinds {

/// A group of like devices, as a Rack and a RackModel name it.
struct RackGroup {
  const char* key;
  Role role;
  char letter;  // The c of r001-c07.
  const char* plural;
};

inline constexpr std::array kRackGroups{
    RackGroup{"compute", Role::Compute, 'c', "compute trays"},
    RackGroup{"powerShelves", Role::PowerShelf, 'p', "power shelves"},
    RackGroup{"switches", Role::Switch, 's', "switch trays"},
    RackGroup{"dpus", Role::Dpu, 'd', "DPUs"},  // After the trays that they sit in.
};

inline const char* pluralOf(Role role) {
  for (const auto& group : kRackGroups) {
    if (group.role == role) return group.plural;
  }
  return role == Role::Cooling ? "cooling units" : "servers";
}

/// "r001-c07".
inline std::string deviceName(const std::string& rack, const RackGroup& group, std::size_t number) {
  return rack + '-' + group.letter + (number < 10 ? "0" : "") + std::to_string(number);
}

}  // namespace rackform::kinds
