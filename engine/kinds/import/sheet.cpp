#include "engine/kinds/import/sheet.hpp"

#include <algorithm>
#include <set>
#include <span>

#include "engine/base/text.hpp"
#include "engine/config/decode.hpp"
#include "engine/domain/addressing.hpp"
#include "engine/domain/delivery/cells.hpp"
#include "engine/domain/delivery/columns.hpp"

namespace rackform::delivery {
namespace {

constexpr std::size_t kMostTitleRows = 50;

/// The rows under the separator that gives the best headings.
struct Table {
  std::vector<CsvRow> rows;
  std::size_t headings = 0;
  std::vector<std::string> lacking{3};
};

Table tableIn(std::string_view text) {
  std::string separators = ",;\t|";
  if (text.size() > 5 && lowercase(text.substr(0, 4)) == "sep=" && text[5] == '\n') {
    separators.insert(0, 1, text[4]);
  }
  Table best;
  for (const char separator : separators) {
    auto rows = parseCsv(text, separator);
    bool better = false;
    for (std::size_t at = 0; at < std::min(rows.size(), kMostTitleRows); ++at) {
      if (auto lacking = Columns(rows[at]).lacking(); lacking.size() < best.lacking.size()) {
        best.headings = at;
        best.lacking = std::move(lacking);
        better = true;
      }
    }
    if (better) best.rows = std::move(rows);
    if (best.lacking.empty()) break;
  }
  return best;
}

class SheetReader {
 public:
  SheetReader(const std::string& name, config::Diagnostics& errors, config::Diagnostics& warnings)
      : name_(name), errors_(errors), warnings_(warnings) {}

  /// The first row is headings. So may a later one be, where sheets were joined.
  std::vector<SheetRow> read(std::span<const CsvRow> rows) {
    for (const auto& row : rows) {
      row_ = &row;
      if (row.badQuotes) {
        refuse(0, "a quote in this row is not closed, or has text after it; write \" as \"\"");
      } else if (columns_ && positionIn(cell({*columns_->position()}))) {
        readDevices();
      } else if (Columns columns(row); columns.lacking().empty()) {
        adopt(std::move(columns));
      } else if (columns_) {
        passOver();
      }
      if (!columns_ || errors_.full()) break;
    }
    if (found_.empty() && !refused_) errors_.add({name_}, "no row has a serial or a MAC");
    countDpusFromOne();
    return std::move(found_);
  }

 private:
  SourcePosition at(std::size_t index) const {
    return {name_, row_->line, static_cast<int>(index + 1)};
  }

  void refuse(std::size_t index, std::string message) {
    errors_.add(at(index), std::move(message));
    refused_ = true;
  }

  void refuseCell(const Meaning& meaning, const std::string& rest) {
    const auto index = columns_->indexes.at(meaning);
    refuse(index, config::inQuotes(columns_->headings[index]) + " " + rest);
  }

  void adopt(Columns columns) {
    if (columns_ && columns_->headings == columns.headings) return;
    for (const auto& [first, second] : columns.clashes) {
      refuse(second, "the columns " + config::inQuotes(columns.headings[first]) + " and " +
                         config::inQuotes(columns.headings[second]) +
                         " mean the same; rename the one that is not to be read");
    }
    for (auto& heading : columns.ignored) heading = config::inQuotes(heading);
    if (!columns.ignored.empty()) {
      warnings_.add(at(0), "columns that are not read: " + joined(columns.ignored, ", "));
    }
    columns_ = std::move(columns);
  }

  std::string cell(const Meaning& meaning) const {
    const auto found = columns_->indexes.find(meaning);
    if (found == columns_->indexes.end() || found->second >= row_->cells.size()) return "";
    return plainCell(row_->cells[found->second]);
  }

  std::string value(const Meaning& meaning, std::string (*parse)(const std::string&)) {
    try {
      return parse(cell(meaning));
    } catch (const Error& error) {
      refuseCell(meaning, error.what());
      return "";
    }
  }

  bool isForeign() {
    const auto type = deviceTypeOf(cell({Field::Type}));
    if (!type || type->role) return false;
    warnings_.add(at(0), "this row is passed over: it is no tray, power shelf or DPU");
    return true;
  }

  /// A row with no slot is a total or a note, unless it looks like a device.
  void passOver() {
    if (isForeign()) return;
    const auto isMac = [](const std::string& text) {
      return normalMac(plainCell(text)).has_value();
    };
    const auto rack = cell({Field::Rack});
    const bool named = !rack.empty() && (!cell({Field::Password}).empty() ||
                                         (rack == rackCell_ && !cell({Field::Serial}).empty()));
    if (named || std::ranges::any_of(row_->cells, isMac)) {
      refuseCell({*columns_->position()}, "must be a number, or a device such as c07, s01 or p03");
    } else {
      warnings_.add(at(0), "this row is passed over: it has no slot and no MAC");
    }
  }

  bool fitsHeadings() {
    const auto& headings = columns_->headings;
    for (std::size_t index = 0; index < row_->cells.size(); ++index) {
      if (index < headings.size() || withoutPadding(row_->cells[index]).empty()) continue;
      refuse(index,
             "this row has more cells than there are headings; put quotes around a value "
             "that holds the separator");
      return false;
    }
    return true;
  }

  /// False after a mistake.
  bool readPlace(SheetRow& device) {
    const Field column = *columns_->position();
    const auto position = *positionIn(cell({column}));
    device.number = position.number;
    device.counting = position.group || column == Field::Tray ? Counting::Group
                      : column == Field::PhysicalSlot         ? Counting::Slots
                                                              : Counting::Unknown;
    device.role = position.group;
    if (cell({Field::Type}).empty()) return true;
    const auto type = deviceTypeOf(cell({Field::Type}));
    if (!type) {
      refuseCell({Field::Type}, "must be compute, switch, power shelf or DPU");
      return false;
    }
    if (type->role == Role::Dpu && position.group.value_or(Role::Compute) == Role::Compute) {
      device.role = Role::Compute;
      device.dpu = type->dpu;
    } else if (!position.group || position.group == type->role) {
      device.role = type->role;
    } else {
      refuseCell({Field::Type}, "and the slot name different kinds of device");
      return false;
    }
    return true;
  }

  Particulars particularsOf(std::optional<int> dpu) {
    Particulars read{.serial = value({Field::Serial, dpu}, serialIn),
                     .bmcMac = value({Field::BmcMac, dpu}, macIn),
                     .hostMac = value({Field::NvosMac, dpu}, macIn),
                     .username = value({Field::Username, dpu}, usernameIn),
                     .password = value({Field::Password, dpu}, passwordIn),
                     .nvosPassword = value({Field::NvosPassword, dpu}, passwordIn)};
    if (read.hostMac.empty()) read.hostMac = value({Field::HostMac, dpu}, macIn);
    return read;
  }

  void readDevices() {
    if (!fitsHeadings() || isForeign()) return;
    // Merged cells are saved with their value in the first row only.
    if (!cell({Field::Rack}).empty()) {
      rackCell_ = cell({Field::Rack});
      rack_ = value({Field::Rack}, rackNameIn);
    }
    if (!rack_) return refuseCell({Field::Rack}, "is empty");
    SheetRow device{.origin = at(0), .rack = *rack_, .particulars = particularsOf(std::nullopt)};
    if (!readPlace(device) || rack_->empty()) return;
    if (device.particulars.identifies()) {
      found_.push_back(device);
    } else if (!device.particulars.password.empty()) {
      warnings_.add(at(0), "this row is passed over: it has no serial and no MAC");
    }

    std::set<int> dpus;
    for (const auto& column : columns_->indexes) {
      if (column.first.dpu) dpus.insert(*column.first.dpu);
    }
    if (dpus.contains(0)) zeroBased_ = true;
    for (const int dpu : dpus) {
      device.particulars = particularsOf(dpu);
      if (!device.particulars.identifies()) continue;
      if (device.role.value_or(Role::Compute) != Role::Compute) {
        return refuse(0, "only a compute tray's row can fill the columns of a DPU");
      }
      device.dpu = dpu;
      found_.push_back(device);
    }
  }

  void countDpusFromOne() {
    if (!zeroBased_ && std::ranges::count(found_, std::optional(0), &SheetRow::dpu) == 0) return;
    for (auto& row : found_) {
      if (row.dpu >= 0) ++*row.dpu;
    }
  }

  const std::string& name_;
  config::Diagnostics& errors_;
  config::Diagnostics& warnings_;
  std::optional<Columns> columns_;
  const CsvRow* row_ = nullptr;
  std::optional<std::string> rack_;  // Of the row above; empty if that was wrong.
  std::string rackCell_;             // As it was typed.
  std::vector<SheetRow> found_;
  bool zeroBased_ = false;  // Some column is about "DPU 0".
  bool refused_ = false;
};

}  // namespace

std::vector<SheetRow> readSheet(const std::string& name, std::string_view bytes,
                                config::Diagnostics& errors, config::Diagnostics& warnings) {
  if (bytes.starts_with("PK\x03\x04") || bytes.starts_with("\xD0\xCF\x11\xE0")) {
    errors.add({name}, "this is a workbook; save its sheet as CSV");
    return {};
  }
  const auto text = config::decodeText(bytes);
  const auto table = tableIn(text);
  if (table.lacking.empty()) {
    return SheetReader(name, errors, warnings).read(std::span(table.rows).subspan(table.headings));
  }
  const std::string example = "rack, type, slot, serial, BMC MAC, host MAC, password";
  if (table.rows.empty()) {
    errors.add({name},
               (withoutPadding(text).empty() ? "the file is empty" : "no row has headings") +
                   ("; a delivery starts with a row such as: " + example));
  } else {
    errors.add({name, table.rows[table.headings].line, 1},
               "no column is called " + joined(table.lacking, ", and none ") +
                   "; the usual headings are: " + example);
  }
  return {};
}

}  // namespace rackform::delivery
