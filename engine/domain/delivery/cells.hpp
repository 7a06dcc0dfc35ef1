#pragma once

// One cell of a delivery's sheet, as its value. Each of these throws an Error that completes
// "COLUMN ..." and never quotes the cell: in a row that has slipped, any cell may be a password.

#include <optional>
#include <string>
#include <string_view>

#include "engine/inventory/inventory.hpp"

namespace rackform::delivery {

/// Without padding or the ="..." that keeps digits text; empty for "N/A" and the like.
std::string plainCell(std::string_view cell);

// These take a plain cell, and give an empty text for an empty one.
std::string rackNameIn(const std::string& cell);
std::string serialIn(const std::string& cell);
std::string macIn(const std::string& cell);
std::string usernameIn(const std::string& cell);
std::string passwordIn(const std::string& cell);

struct Position {
  int number = 0;
  std::optional<Role> group;  // "c07" and "Switch 2" count within one.
};

/// Nothing if the cell is no slot.
std::optional<Position> positionIn(const std::string& cell);

}  // namespace rackform::delivery
