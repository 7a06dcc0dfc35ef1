#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace rackform::delivery {

struct CsvRow {
  int line = 0;  // Where it starts, from 1.
  std::vector<std::string> cells;
  bool badQuotes = false;  // A quote is not closed, or text follows it.
};

/// RFC 4180 with any separator, on text whose lines end in "\n". A quote counts only at the start
/// of a cell, spaces aside. Rows with nothing but blanks are left out. It never fails.
std::vector<CsvRow> parseCsv(std::string_view text, char separator);

/// As a cell of a row with commas, which no spreadsheet takes for a formula.
std::string csvCell(std::string_view text);

/// Without the spaces around it, the no-break and invisible ones too.
std::string_view withoutPadding(std::string_view cell);

}  // namespace rackform::delivery
