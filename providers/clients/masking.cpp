#include "providers/clients/masking.hpp"

#include <charconv>
#include <cstddef>
#include <numeric>
#include <optional>
#include <string_view>

namespace rackform {
namespace {

constexpr int kMaxQuotingDepth = 3;

/// A text with some layers of escapes undone. Its byte i began at starts[i] in the original, and
/// the last entry is the original's size.
struct Reading {
  std::string text;
  std::vector<std::size_t> starts;
};

struct Escape {
  std::size_t length = 0;
  std::string meaning;
};

std::string utf8(unsigned code) {
  if (code < 0x80) return {static_cast<char>(code)};
  const unsigned following = 1U + (code >= 0x800 ? 1U : 0U) + (code >= 0x10000 ? 1U : 0U);
  std::string bytes{static_cast<char>(0xff80U >> following | code >> (6 * following))};
  for (unsigned left = following; left-- > 0;) {
    bytes += static_cast<char>(0x80U | (code >> (6 * left) & 0x3fU));
  }
  return bytes;
}

/// The number in the "\uXXXX" that starts `text`.
std::optional<unsigned> codeUnit(std::string_view text) {
  if (text.size() < 6 || !text.starts_with("\\u")) return std::nullopt;
  unsigned unit = 0;
  const char* end = text.data() + 6;
  if (std::from_chars(text.data() + 2, end, unit, 16).ptr != end) return std::nullopt;
  return unit;
}

/// The first escape of `text`, or else its first byte.
Escape readEscape(std::string_view text) {
  if (const auto unit = codeUnit(text)) {
    const unsigned low = codeUnit(text.substr(6)).value_or(0);
    if ((*unit & 0xfc00U) != 0xd800 || (low & 0xfc00U) != 0xdc00) return {6, utf8(*unit)};
    return {12, utf8(0x10000 + ((*unit & 0x3ffU) << 10U | (low & 0x3ffU)))};
  }
  if (text.size() > 1 && text[0] == '\\') {
    const auto index = std::string_view("\"\\/bfnrt").find(text[1]);
    if (index != std::string_view::npos) return {2, {"\"\\/\b\f\n\r\t"[index]}};
  }
  return {1, {text[0]}};
}

Reading unescaped(const Reading& quoted) {
  Reading plain;
  for (std::size_t at = 0; at < quoted.text.size();) {
    const Escape escape = readEscape(std::string_view(quoted.text).substr(at));
    plain.text += escape.meaning;
    plain.starts.resize(plain.text.size(), quoted.starts[at]);
    at += escape.length;
  }
  plain.starts.push_back(quoted.starts.back());
  return plain;
}

void markOccurrences(const Reading& reading, const std::string& value, std::vector<bool>& hidden) {
  if (value.empty()) return;
  for (auto at = reading.text.find(value); at != std::string::npos;
       at = reading.text.find(value, at + 1)) {
    const std::size_t end = reading.starts[at + value.size()];
    for (std::size_t byte = reading.starts[at]; byte < end; ++byte) hidden[byte] = true;
  }
}

}  // namespace

std::string masked(const std::string& text, const std::vector<std::string>& values) {
  std::vector<bool> hidden(text.size());
  Reading reading{text, std::vector<std::size_t>(text.size() + 1)};
  std::iota(reading.starts.begin(), reading.starts.end(), std::size_t{0});
  for (int depth = 0;; ++depth) {
    for (const std::string& value : values) markOccurrences(reading, value, hidden);
    if (depth == kMaxQuotingDepth || reading.text.find('\\') == std::string::npos) break;
    reading = unescaped(reading);
  }

  std::string result;
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (!hidden[at]) {
      result += text[at];
    } else if (at == 0 || !hidden[at - 1]) {
      result += "***";
    }
  }
  return result;
}

}  // namespace rackform
