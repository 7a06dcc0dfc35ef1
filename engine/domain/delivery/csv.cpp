#include "engine/domain/delivery/csv.hpp"

#include <algorithm>
#include <array>

#include "engine/base/text.hpp"

namespace rackform::delivery {
namespace {

class CsvScanner {
 public:
  CsvScanner(std::string_view text, char separator) : rest_(text), ends_{separator, '\n'} {}

  bool done() const { return rest_.empty(); }

  CsvRow takeRow() {
    CsvRow row{.line = line_};
    do {
      row.cells.push_back(takeCell(row));
    } while (skip(ends_.front()));
    if (skip('\n')) ++line_;
    return row;
  }

 private:
  bool skip(char c) {
    if (!rest_.starts_with(c)) return false;
    rest_.remove_prefix(1);
    return true;
  }

  std::string_view takeUntil(std::string_view stops) {
    const auto taken = rest_.substr(0, rest_.find_first_of(stops));
    rest_.remove_prefix(taken.size());
    return taken;
  }

  std::string takeCell(CsvRow& row) {
    const auto start = rest_.find_first_not_of(' ');
    if (start == std::string_view::npos || rest_[start] != '"')
      return std::string(takeUntil(ends_));
    rest_.remove_prefix(start + 1);
    std::string cell;
    while (true) {
      cell += takeUntil("\"");
      if (!skip('"')) row.badQuotes = true;
      if (!skip('"')) break;
      cell += '"';
    }
    line_ += static_cast<int>(std::ranges::count(cell, '\n'));
    if (!withoutPadding(takeUntil(ends_)).empty()) row.badQuotes = true;
    return cell;
  }

  std::string_view rest_;
  std::string ends_;  // Of a cell.
  int line_ = 1;
};

}  // namespace

std::vector<CsvRow> parseCsv(std::string_view text, char separator) {
  std::vector<CsvRow> rows;
  for (CsvScanner scanner(text, separator); !scanner.done();) {
    auto row = scanner.takeRow();
    const auto isBlank = [](const std::string& cell) { return withoutPadding(cell).empty(); };
    if (row.badQuotes || !std::ranges::all_of(row.cells, isBlank)) rows.push_back(std::move(row));
  }
  return rows;
}

// Where lists are separated by semicolons, a spreadsheet starts a cell after each of those too.
std::string csvCell(std::string_view text) {
  std::string cell;
  bool atStart = true;
  for (const char c : printable(text)) {
    if (atStart && (c == '=' || c == '+' || c == '-' || c == '@')) cell += '\'';
    atStart = c == ';' || (atStart && (c == ' ' || c == '"'));
    cell.append(c == '"' ? 2 : 1, c);
  }
  return cell.find_first_of(",;\"") == std::string::npos ? cell : '"' + cell + '"';
}

std::string_view withoutPadding(std::string_view cell) {
  constexpr std::array<std::string_view, 8> kBlanks{" ",      "\t",     "\n",     "\x1a",
                                                    "\u00a0", "\u200b", "\u3000", "\ufeff"};
  for (std::size_t before = 0; before != cell.size();) {
    before = cell.size();
    for (const auto blank : kBlanks) {
      if (cell.starts_with(blank)) cell.remove_prefix(blank.size());
      if (cell.ends_with(blank)) cell.remove_suffix(blank.size());
    }
  }
  return cell;
}

}  // namespace rackform::delivery
