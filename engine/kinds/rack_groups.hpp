#pragma once

#include <array>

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
};

}  // namespace rackform::kinds
