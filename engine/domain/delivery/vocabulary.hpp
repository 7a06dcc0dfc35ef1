#pragma once

// What builders call their columns and their devices.

#include <compare>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "engine/inventory/inventory.hpp"

namespace rackform::delivery {

enum class Field : std::uint8_t {
  Rack,
  Type,
  PhysicalSlot,
  Slot,
  Tray,
  Serial,
  BmcMac,
  HostMac,
  NvosMac,
  Username,
  Password,
  NvosPassword,
};

/// The `dpu` of what says "DPU" and gives no number.
inline constexpr int kUnnumberedDpu = -1;

struct Meaning {
  Field field = Field::Rack;
  std::optional<int> dpu;  // The column is about this DPU of the row's tray.

  auto operator<=>(const Meaning&) const = default;
};

struct Heading {
  Meaning meaning;
  bool vague = false;  // Such as "MAC": it gives way to a heading that says whose.
};

std::optional<Heading> headingOf(std::string_view text);

struct DeviceType {
  std::optional<Role> role;  // None for what a rack holds and an import passes over.
  int dpu = kUnnumberedDpu;
};

std::optional<DeviceType> deviceTypeOf(std::string_view text);

/// Lower-case letters and digits only.
std::string squashed(std::string_view text);

}  // namespace rackform::delivery
