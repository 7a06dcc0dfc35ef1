#pragma once

// A builder's spreadsheet of what it delivered.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "engine/config/diagnostics.hpp"
#include "engine/inventory/inventory.hpp"

namespace rackform::delivery {

/// What a sheet says of one device; each is empty if it does not say.
struct Particulars {
  std::string serial;
  std::string bmcMac;
  std::string hostMac;
  std::string username;
  std::string password;
  std::string nvosPassword;

  bool identifies() const { return !serial.empty() || !bmcMac.empty() || !hostMac.empty(); }
  bool operator==(const Particulars&) const = default;
};

/// What the number of a row counts.
enum class Counting : std::uint8_t {
  Unknown,  // A column called "slot" is used for both.
  Slots,    // Those of the rack model.
  Group,    // Devices of its own kind, from 1.
};

struct SheetRow {
  SourcePosition origin;
  std::string rack;  // Lower case; only digits if the sheet gives a number.
  std::optional<Role> role;
  int number = 0;
  Counting counting = Counting::Unknown;
  /// If set, the row is this DPU, from 1 or kUnnumberedDpu, of the tray that `number` gives.
  std::optional<int> dpu;
  Particulars particulars;
};

/// The rows that name a device, from the bytes of a CSV file called `name`. No message quotes a
/// cell below the headings; a position's column counts cells.
std::vector<SheetRow> readSheet(const std::string& name, std::string_view bytes,
                                config::Diagnostics& errors, config::Diagnostics& warnings);

}  // namespace rackform::delivery
