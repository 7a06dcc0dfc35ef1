#include "engine/base/names.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstdint>
#include <map>
#include <numeric>
#include <utility>

#include "engine/base/error.hpp"
#include "engine/base/text.hpp"

namespace rackform {
namespace {

constexpr std::string_view kDigits = "0123456789";
constexpr std::size_t kMaxRangeDigits = 18;  // Fits 64 bits.
constexpr std::size_t kMaxExpandedLength = 512;

bool isDigit(char c) {
  return c >= '0' && c <= '9';
}

std::string_view leadingDigits(std::string_view text) {
  std::size_t length = 0;
  while (length < text.size() && isDigit(text[length])) ++length;
  return text.substr(0, length);
}

bool isRangeNumber(std::string_view text) {
  return !text.empty() && text.size() <= kMaxRangeDigits && leadingDigits(text) == text;
}

std::uint64_t valueOfDigits(std::string_view digits) {
  return std::stoull(std::string(digits));
}

std::string zeroPadded(std::uint64_t value, std::size_t width) {
  return fmt::format("{:0{}}", value, width);
}

struct NumberSpan {
  std::uint64_t first;
  std::uint64_t last;
  std::size_t width;
};

/// Literal text, then the numbers of one pair of brackets. A pattern's last part has no numbers.
struct PatternPart {
  std::string literal;
  std::vector<NumberSpan> spans;
};

std::vector<NumberSpan> parseSpans(std::string_view body) {
  const std::string shown = "[" + printable(body, 60) + "]";
  std::vector<NumberSpan> spans;
  for (const auto& item : split(std::string(body) + ",", ',')) {
    const auto dash = item.find('-');
    const auto first = trimmed(std::string_view(item).substr(0, dash));
    const auto last =
        dash == std::string::npos ? first : trimmed(std::string_view(item).substr(dash + 1));
    if (!isRangeNumber(first) || !isRangeNumber(last)) {
      throw Error("the range " + shown + " is malformed; write it like [1-18] or [01-04,07]");
    }
    const NumberSpan span{valueOfDigits(first), valueOfDigits(last), first.size()};
    if (span.first > span.last) throw Error("the range " + shown + " is reversed");
    if (zeroPadded(span.last, span.width) != last) {
      throw Error("the range " + shown + " pads its ends to different widths");
    }
    spans.push_back(span);
  }
  return spans;
}

std::vector<PatternPart> parsePattern(std::string_view pattern) {
  std::vector<PatternPart> parts(1);
  bool inAddress = false;
  for (std::size_t at = 0; at < pattern.size(); ++at) {
    if (pattern[at] == '[') {
      const auto end = pattern.find_first_of("[]", at + 1);
      const auto body = pattern.substr(at + 1, end - at - 1);
      if (inAddress || body.find(':') == std::string_view::npos) {
        if (end == std::string_view::npos || pattern[end] != ']') throw Error("a [ is not closed");
        parts.back().spans = parseSpans(body);
        parts.emplace_back();
        at = end;
        continue;
      }
      inAddress = true;
    } else if (pattern[at] == ']') {
      if (!inAddress) throw Error("a ] has no [ before it");
      inAddress = false;
    }
    parts.back().literal += pattern[at];
  }
  if (inAddress) throw Error("a [ is not closed");
  return parts;
}

void checkPatternSize(const std::vector<PatternPart>& parts) {
  std::uint64_t count = 1;
  std::size_t length = 0;
  for (const auto& part : parts) {
    std::uint64_t choices = 0;
    std::size_t width = 0;
    for (const auto& span : part.spans) {
      choices = std::min<std::uint64_t>(choices + span.last - span.first + 1, kMaxRangeSize + 1);
      width = std::max(width, span.width);
    }
    count *= std::max<std::uint64_t>(choices, 1);
    length += part.literal.size() + width;
    if (count > kMaxRangeSize) {
      throw Error(fmt::format("the range stands for more than {} names", kMaxRangeSize));
    }
    if (length > kMaxExpandedLength && parts.size() > 1) {
      throw Error(fmt::format("the range's names are longer than {} bytes", kMaxExpandedLength));
    }
  }
}

/// Literal text at even places, and numbers or folded ranges at odd ones.
using NameCells = std::vector<std::string>;

NameCells cellsOf(std::string_view name) {
  NameCells cells(1);
  while (!name.empty()) {
    const auto digits = leadingDigits(name);
    const auto piece = digits.empty() ? name.substr(0, name.find_first_of(kDigits)) : digits;
    if (isRangeNumber(piece)) {
      cells.emplace_back(piece);
      cells.emplace_back();
    } else {
      cells.back() += piece;
    }
    name.remove_prefix(piece.size());
  }
  return cells;
}

std::string foldNumbers(std::vector<std::string> numbers) {
  if (numbers.size() == 1) return numbers.front();
  std::ranges::sort(numbers, [](const std::string& left, const std::string& right) {
    return left.size() != right.size() ? left.size() < right.size() : left < right;
  });
  std::vector<std::string> spans;
  for (std::size_t first = 0, last = 0; first < numbers.size(); first = ++last) {
    while (last + 1 < numbers.size() &&
           numbers[last + 1] ==
               zeroPadded(valueOfDigits(numbers[last]) + 1, numbers[first].size())) {
      ++last;
    }
    spans.push_back(first == last ? numbers[first] : numbers[first] + "-" + numbers[last]);
  }
  return "[" + joined(spans, ",") + "]";
}

/// Merges the rows that differ only in the number `place` cells from their end.
std::vector<NameCells> foldPlace(std::vector<NameCells> rows, std::size_t place) {
  std::vector<NameCells> folded;
  std::map<NameCells, std::vector<std::string>> numbersByRest;
  for (auto& row : rows) {
    if (row.size() < place) {
      folded.push_back(std::move(row));
      continue;
    }
    auto number = std::exchange(row[row.size() - place], {});
    numbersByRest[std::move(row)].push_back(std::move(number));
  }
  for (auto& [rest, numbers] : numbersByRest) {
    folded.push_back(rest);
    folded.back()[rest.size() - place] = foldNumbers(std::move(numbers));
  }
  return folded;
}

/// Swapping two neighbours counts as one edit.
std::size_t editDistance(std::string_view from, std::string_view to) {
  std::vector<std::size_t> row(to.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  auto previous = row;
  auto beforePrevious = row;
  for (std::size_t i = 1; i <= from.size(); ++i) {
    beforePrevious.swap(previous);
    previous.swap(row);
    row[0] = i;
    for (std::size_t j = 1; j <= to.size(); ++j) {
      const std::size_t replace = previous[j - 1] + (from[i - 1] == to[j - 1] ? 0 : 1);
      row[j] = std::min({replace, previous[j] + 1, row[j - 1] + 1});
      if (i > 1 && j > 1 && from[i - 1] == to[j - 2] && from[i - 2] == to[j - 1]) {
        row[j] = std::min(row[j], beforePrevious[j - 2] + 1);
      }
    }
  }
  return row.back();
}

}  // namespace

std::vector<std::string> expandRanges(std::string_view pattern) {
  const auto parts = parsePattern(pattern);
  checkPatternSize(parts);
  std::vector<std::string> names(1);
  for (const auto& part : parts) {
    for (auto& name : names) name += part.literal;
    if (part.spans.empty()) continue;
    std::vector<std::string> longer;
    for (const auto& name : names) {
      for (const auto& span : part.spans) {
        for (auto value = span.first; value <= span.last; ++value) {
          longer.push_back(name + zeroPadded(value, span.width));
        }
      }
    }
    names = std::move(longer);
  }
  return names;
}

std::vector<std::string> foldNames(std::vector<std::string> names) {
  std::ranges::sort(names);
  names.erase(std::unique(names.begin(), names.end()), names.end());
  std::vector<NameCells> rows;
  std::size_t widest = 0;
  for (const auto& name : names) {
    rows.push_back(cellsOf(name));
    widest = std::max(widest, rows.back().size());
  }
  for (std::size_t place = 2; place < widest; place += 2) rows = foldPlace(std::move(rows), place);

  // A pattern sorts where its first name does.
  std::map<std::string, std::string, decltype(&naturalLess)> byFirstName(&naturalLess);
  for (const auto& row : rows) {
    std::string first;
    for (std::size_t at = 0; at < row.size(); ++at) {
      const std::string_view cell = row[at];
      first += at % 2 == 1 && cell.starts_with('[') ? leadingDigits(cell.substr(1)) : cell;
    }
    byFirstName.emplace(std::move(first), joined(row, ""));
  }
  names.clear();
  for (auto& entry : byFirstName) names.push_back(std::move(entry.second));
  return names;
}

std::vector<std::string> splitPatterns(std::string_view list) {
  if (list.empty()) return {};
  std::vector<std::string> patterns(1);
  int depth = 0;
  for (const char c : list) {
    if (c == '[') ++depth;
    if (c == ']' && depth > 0) --depth;
    if (c == ',' && depth == 0) {
      patterns.emplace_back();
    } else {
      patterns.back() += c;
    }
  }
  for (auto& pattern : patterns) pattern = std::string(trimmed(pattern));
  return patterns;
}

bool globMatches(std::string_view glob, std::string_view text) {
  std::size_t inGlob = 0;
  std::size_t inText = 0;
  std::size_t afterStar = 0;  // Only the last star ever needs to take more.
  std::size_t starTook = 0;
  while (inText < text.size()) {
    if (inGlob < glob.size() && glob[inGlob] == '*') {
      afterStar = ++inGlob;
      starTook = inText;
    } else if (inGlob < glob.size() && (glob[inGlob] == '?' || glob[inGlob] == text[inText])) {
      ++inGlob;
      ++inText;
    } else if (afterStar != 0) {
      inGlob = afterStar;
      inText = ++starTook;
    } else {
      return false;
    }
  }
  return glob.find_first_not_of('*', inGlob) == std::string_view::npos;
}

std::optional<std::string> nearest(std::string_view word,
                                   const std::vector<std::string>& candidates) {
  const std::string wanted = lowercase(word);
  std::size_t toBeat = std::clamp<std::size_t>((word.size() + 1) / 3, 1, 4) + 1;
  std::optional<std::string> best;
  for (const auto& candidate : candidates) {
    const auto longer = std::max(word.size(), candidate.size());
    if (longer - std::min(word.size(), candidate.size()) >= toBeat) continue;
    const auto distance = editDistance(wanted, lowercase(candidate));
    if (distance < toBeat && distance < longer) {
      toBeat = distance;
      best = candidate;
    }
  }
  return best;
}

bool naturalLess(std::string_view left, std::string_view right) {
  const auto significant = [](std::string_view digits) {
    while (digits.starts_with('0')) digits.remove_prefix(1);
    return digits;
  };
  std::size_t inLeft = 0;
  std::size_t inRight = 0;
  while (inLeft < left.size() && inRight < right.size()) {
    if (isDigit(left[inLeft]) && isDigit(right[inRight])) {
      const auto leftRun = leadingDigits(left.substr(inLeft));
      const auto rightRun = leadingDigits(right.substr(inRight));
      const auto leftValue = significant(leftRun);
      const auto rightValue = significant(rightRun);
      if (leftValue.size() != rightValue.size()) return leftValue.size() < rightValue.size();
      if (leftValue != rightValue) return leftValue < rightValue;
      inLeft += leftRun.size();
      inRight += rightRun.size();
    } else if (left[inLeft++] != right[inRight++]) {
      return left[inLeft - 1] < right[inRight - 1];
    }
  }
  if (inLeft < left.size() || inRight < right.size()) return inRight < right.size();
  return left < right;  // Names that differ only in padding still have an order.
}

}  // namespace rackform
