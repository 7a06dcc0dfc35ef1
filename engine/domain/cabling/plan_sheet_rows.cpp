#include "engine/domain/cabling/plan_sheet_rows.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "engine/base/text.hpp"
#include "engine/config/decode.hpp"
#include "engine/domain/cabling/dump_builder.hpp"
#include "engine/domain/cabling/pattern_graph.hpp"
#include "engine/domain/delivery/cells.hpp"
#include "engine/domain/delivery/csv.hpp"
#include "engine/domain/delivery/vocabulary.hpp"

namespace rackform::cabling::plans {
namespace {

using delivery::CsvRow;

enum class Part : std::uint8_t {
  Device,
  Port,
  Rack,
  Location,
  Tier,
  Speed,
  Rail,
  Plane,
  Address,
  Status
};

/// In the order of the ends: what is nearer to the hosts, or where a cable starts, comes first.
const std::vector<std::string>& sideWords() {
  static const auto words = split(
      "start,source,src,from,a,aside,sidea,aend,enda,1,local,near,host,server,node,,leaf,switch,"
      "spine,core,end,destination,dest,dst,target,to,b,bside,sideb,bend,endb,z,zside,sidez,zend,"
      "endz,2,remote,far,peer,neighbor,neighbour",
      ',');
  return words;
}

const std::map<std::string_view, Part>& partWords() {
  static const std::map<std::string_view, Part> words{{"", Part::Device},
                                                      {"device", Part::Device},
                                                      {"dev", Part::Device},
                                                      {"devicename", Part::Device},
                                                      {"name", Part::Device},
                                                      {"hostname", Part::Device},
                                                      {"host", Part::Device},
                                                      {"node", Part::Device},
                                                      {"switch", Part::Device},
                                                      {"port", Part::Port},
                                                      {"portname", Part::Port},
                                                      {"portnumber", Part::Port},
                                                      {"deviceport", Part::Port},
                                                      {"interface", Part::Port},
                                                      {"iface", Part::Port},
                                                      {"nic", Part::Port},
                                                      {"hca", Part::Port},
                                                      {"rack", Part::Rack},
                                                      {"location", Part::Location},
                                                      {"devicelocation", Part::Location},
                                                      {"tier", Part::Tier},
                                                      {"role", Part::Tier},
                                                      {"speed", Part::Speed},
                                                      {"linkspeed", Part::Speed},
                                                      {"speedgbs", Part::Speed},
                                                      {"speedgbps", Part::Speed},
                                                      {"speedmbps", Part::Speed},
                                                      {"gbps", Part::Speed},
                                                      {"rail", Part::Rail},
                                                      {"plane", Part::Plane},
                                                      {"linkaddress", Part::Address},
                                                      {"status", Part::Status}};
  return words;
}

/// A row, read as headings. Each is a side and a part in either order: "StartPort", "Port A".
class Headings {
 public:
  explicit Headings(const CsvRow& row) {
    for (std::size_t column = 0; column < row.cells.size(); ++column) {
      std::string text = delivery::squashed(row.cells[column]);
      if (text.starts_with("fields")) text.erase(0, 6);
      if (text.size() < 2 || text.size() > 30) continue;
      const auto fits = [&](const std::string& side) {
        return !side.empty() && add(text, side, column);
      };
      if (std::ranges::none_of(sideWords(), fits)) add(text, "", column);
    }
    // A bare "Port" is that of the device before it.
    for (const auto& [column, side] : barePorts_) {
      columns_.try_emplace({side, Part::Port}, false, column);
    }
    for (const std::string_view side : sideWords()) {
      if (columnOf(side, Part::Device) && columnOf(side, Part::Port)) sides.push_back(side);
    }
    // Beside two ends that are named, a bare "Name" and "Port" are stray.
    if (sides.size() > 2) std::erase(sides, "");
  }

  std::optional<std::size_t> columnOf(std::string_view side, Part part) const {
    const auto found = columns_.find({side, part});
    return found == columns_.end() ? std::nullopt : std::optional(found->second.second);
  }

  std::vector<std::string_view> sides;

 private:
  bool add(std::string_view text, std::string_view side, std::size_t column) {
    if (!text.starts_with(side) && !text.ends_with(side)) return false;
    const auto word =
        text.substr(text.starts_with(side) ? side.size() : 0, text.size() - side.size());
    const auto found = partWords().find(word);
    if (found == partWords().end()) return false;
    const Part part = found->second;
    if (side.empty() && part == Part::Port) {
      barePorts_.emplace_back(column, lastSide_);
      return true;
    }
    if (part == Part::Device) {
      // "Device, Port, Device, Port".
      if (side == lastSide_ && !barePorts_.empty() && columnOf(side, part)) side = "2";
      lastSide_ = side;
    }
    // A bare "Source" gives way to "Source Device".
    const auto at = columns_.try_emplace({side, part}, word.empty(), column).first;
    if (at->second.first && !word.empty()) at->second = {false, column};
    return true;
  }

  /// Whether the heading was a side alone, and its column.
  std::map<std::pair<std::string_view, Part>, std::pair<bool, std::size_t>> columns_;
  std::vector<std::pair<std::size_t, std::string_view>> barePorts_;
  std::string_view lastSide_;  // That had a device.
};

/// "400", "400G", "400 Gb/s", "400000" (Mb/s), "NDR", "4xNDR", "NDR200". Else 0.
int gbpsIn(const std::string& cell) {
  const auto lower = lowercase(cell);
  if (lower.size() > 40) return 0;
  const inference::NumberedName parts(lower);
  const int number =
      parts.numbers.empty() || parts.numbers[0].size() > 7 ? 0 : std::stoi(parts.numbers[0]);
  const bool lanes = number > 0 && number <= 12 && parts.words[1].starts_with('x');
  for (const std::string name : {"QDR", "FDR", "EDR", "HDR", "NDR", "XDR"}) {
    if (lower.find(lowercase(name)) == std::string::npos || (number > 14 && !lanes)) continue;
    return static_cast<int>(dumps::gbpsOf(fmt::format("{}x{}", lanes ? number : 4, name)));
  }
  if (lanes) return 0;
  const bool megabits = number >= 10000 || number == 1000 || lower.find('m') != std::string::npos;
  return megabits && lower.find('g') == std::string::npos ? number / 1000 : number;
}

std::optional<fabric::Tier> tierIn(std::string_view word) {
  using enum fabric::Tier;
  if (word == "server" || word == "node") return Host;
  for (const auto tier : {Host, Leaf, Spine, Core}) {
    if (word == fabric::nameOf(tier)) return tier;
  }
  return std::nullopt;
}

/// A spreadsheet turns the label 3/1 into "3-Jan", "1-Mar" or "3/1/2026".
bool looksLikeADate(const std::string& port) {
  constexpr std::array kMonths{"jan", "feb", "mar", "apr", "may", "jun",
                               "jul", "aug", "sep", "oct", "nov", "dec"};
  const inference::NumberedName parts(port);
  const auto letters = delivery::squashed(joined(parts.words, ""));
  const auto isYear = [](const std::string& number) { return number.size() == 4; };
  return letters.empty() ? parts.numbers.size() == 3 && std::ranges::any_of(parts.numbers, isYear)
                         : !parts.numbers.empty() && std::ranges::count(kMonths, letters) > 0;
}

class RowReader {
 public:
  RowReader(const Sheet& sheet, std::vector<Diagnostic>& mistakes)
      : sheet_(sheet), mistakes_(mistakes) {}

  /// Headings may come again, where sheets were joined.
  void read(const CsvRow& cells, std::vector<Row>& rows) {
    cells_ = &cells;
    if (mayBeHeadings()) {
      if (Headings headings(cells); headings.sides.size() >= 2) {
        if (headings.sides.size() > 2) refuse(0, "these headings give a cable more than two ends");
        headings_ = std::move(headings);
        return;
      }
    }
    if (cells.badQuotes) {
      refuse(0, "a quote in this row is not closed, or has text after it; write \" as \"\"");
      return;
    }
    if (!headings_ || isRemark()) return;
    Row row{.sheet = &sheet_, .line = cells.line, .ends = {endAt(0), endAt(1)}};
    const auto isBlank = [](const RowEnd& end) { return end.device.empty() && end.port.empty(); };
    if (std::ranges::all_of(row.ends, isBlank) || !isSound(row, 0) || !isSound(row, 1)) return;
    row.gbps = gbpsIn(cell("", Part::Speed));
    row.rail = inference::NumberedName(cell("", Part::Rail)).last();
    row.plane = inference::NumberedName(cell("", Part::Plane)).last();
    row.status = lowercase(cell("", Part::Status));
    if (const auto address = cell("", Part::Address); address.ends_with("/31")) {
      row.address = parseIpv4(address.substr(0, address.size() - 3)).value_or(0);
    }
    rows.push_back(std::move(row));
  }

 private:
  /// A cable's port has a number, and of its headings only "Port 1" does.
  bool mayBeHeadings() const {
    if (!headings_) return true;
    const auto port = lowercase(cell(headings_->sides[0], Part::Port));
    return port.find_first_of("0123456789") == std::string::npos || port == "port1" ||
           (port == "port 1" && headings_->sides[0] == "1");
  }

  /// A title between the rows, or a row that is commented out.
  bool isRemark() const {
    const auto filled = std::ranges::count_if(
        cells_->cells, [](const auto& text) { return !delivery::withoutPadding(text).empty(); });
    const auto first = headings_->columnOf(headings_->sides[0], Part::Device);
    return filled == 1 || (first == 0 && cells_->cells[0].starts_with('#'));
  }

  std::string cell(std::string_view side, Part part) const {
    const auto column = headings_->columnOf(side, part);
    if (!column || *column >= cells_->cells.size()) return "";
    const auto text = delivery::plainCell(cells_->cells[*column]);
    return text.starts_with('\'') ? text.substr(1) : text;
  }

  RowEnd endAt(std::size_t which) const {
    const auto side = headings_->sides[which];
    RowEnd end{.device = cell(side, Part::Device),
               .port = cell(side, Part::Port),
               .place = cell(side, Part::Rack),
               .tier = tierIn(lowercase(cell(side, Part::Tier))),
               .isSwitch = side == "switch",
               .column = int(*headings_->columnOf(side, Part::Port)) + 1};
    if (!end.tier) end.tier = tierIn(side);
    if (end.place.empty() && which == 0) end.place = cell("", Part::Rack);
    if (end.place.empty()) end.place = cell(side, Part::Location);
    // UFM's plans repeat one in the other: "Server 1 IB Port 2", or "node01 mlx5_0".
    if (end.port.find(' ') != std::string::npos && end.device.ends_with(' ' + end.port)) {
      end.device.resize(end.device.size() - end.port.size() - 1);
    } else if (end.port.starts_with(end.device + ' ')) {
      end.port = trimmed(end.port.substr(end.device.size()));
    }
    return end;
  }

  bool isSound(const Row& row, std::size_t which) {
    constexpr std::size_t kLongest = 200;
    const RowEnd& end = row.ends.at(which);
    const auto deviceColumn = int(*headings_->columnOf(headings_->sides[which], Part::Device));
    const auto before = mistakes_.size();
    if (end.device.empty()) {
      refuse(deviceColumn, "this end of the cable has no device");
    } else if (printable(end.device, kLongest) != end.device || end.device.starts_with('#')) {
      refuse(deviceColumn, fmt::format("'{}' is not a device's name", printable(end.device, 60)));
    } else if (end.port.empty()) {
      refuse(end.column - 1, fmt::format("the cable has no port on {}", end.device));
    } else if (printable(end.port, kLongest) != end.port) {
      refuse(end.column - 1, fmt::format("'{}' is not a port's name", printable(end.port, 60)));
    } else if (looksLikeADate(end.port)) {
      refuse(end.column - 1, fmt::format("the port has become the date '{}'; format the column as "
                                         "text, and fill it again",
                                         end.port));
    }
    return mistakes_.size() == before;
  }

  void refuse(int column, std::string message) {
    mistakes_.push_back({{sheet_.name, cells_->line, column + 1}, std::move(message)});
  }

  const Sheet& sheet_;
  std::vector<Diagnostic>& mistakes_;
  std::optional<Headings> headings_;
  const CsvRow* cells_ = nullptr;
};

std::optional<char> separatorOf(std::string_view text) {
  constexpr std::size_t kLongestTitle = 1 << 16;
  for (const char separator : {',', ';', '\t', '|'}) {
    const auto rows = delivery::parseCsv(text.substr(0, kLongestTitle), separator);
    const auto areHeadings = [](const CsvRow& row) { return Headings(row).sides.size() >= 2; };
    if (std::ranges::any_of(rows, areHeadings)) return separator;
  }
  return std::nullopt;
}

}  // namespace

void readRows(const Sheet& sheet, std::vector<Row>& rows, std::vector<Diagnostic>& mistakes) {
  if (sheet.content.starts_with("PK\x03\x04")) {
    mistakes.push_back({{sheet.name}, "is a workbook; save each of its sheets as CSV"});
    return;
  }
  const auto text = config::decodeText(sheet.content);
  const auto separator = separatorOf(text);
  if (!separator) {
    mistakes.push_back({{sheet.name},
                        "has no headings for a device and a port at each end, such as "
                        "StartDevice, StartPort, EndDevice and EndPort"});
    return;
  }
  const auto before = rows.size() + mistakes.size();
  RowReader reader(sheet, mistakes);
  for (const auto& cells : delivery::parseCsv(text, *separator)) reader.read(cells, rows);
  if (rows.size() + mistakes.size() == before)
    mistakes.push_back({{sheet.name}, "lists no cables"});
}

}  // namespace rackform::cabling::plans
