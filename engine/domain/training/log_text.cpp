#include "engine/domain/training/log_text.hpp"

#include <algorithm>
#include <charconv>
#include <chrono>
#include <cmath>

namespace rackform::training::logs {
namespace {

bool isDigit(char character) {
  return character >= '0' && character <= '9';
}

/// Whether `text` starts like `pattern`, in which 0 is any digit and ? is any character.
bool startsLike(std::string_view text, std::string_view pattern) {
  return text.size() >= pattern.size() &&
         std::ranges::equal(text.substr(0, pattern.size()), pattern, [](char found, char wanted) {
           return wanted == '0' ? isDigit(found) : wanted == '?' || wanted == found;
         });
}

int digitsOf(std::string_view text) {
  int value = 0;
  for (const char digit : text) value = value * 10 + (digit - '0');
  return value;
}

}  // namespace

std::optional<double> numberAfter(std::string_view line, std::string_view label) {
  const auto at = line.find(label);
  if (at == std::string_view::npos) return std::nullopt;
  line.remove_prefix(at + label.size());
  if (line.starts_with("..")) line.remove_prefix(std::min(line.find(' '), line.size()));
  line.remove_prefix(std::min(line.find_first_not_of(" \""), line.size()));
  line = line.substr(0, 48);

  std::string digits;
  for (; !line.empty(); line.remove_prefix(1)) {
    if (!startsLike(line, ",000")) digits += line.front();
  }
  double value = 0;
  const char* const last = digits.data() + digits.size();
  const auto [end, error] = std::from_chars(digits.data(), last, value);
  if (error != std::errc()) return std::nullopt;
  // The letters begin Megatron-Bridge's units.
  if (end != last && !mentions(" \t\r|,/%\"}):sM", {end, 1})) return std::nullopt;
  return value;
}

std::optional<int> countAfter(std::string_view line, std::string_view label) {
  const auto value = numberAfter(line, label);
  if (!value || !(*value >= 0 && *value <= 1e9) || *value != std::floor(*value)) return {};
  return static_cast<int>(*value);
}

std::optional<double> timestampIn(std::string_view line) {
  constexpr std::string_view kPattern = "0000-00-00?00:00:00";
  for (auto at = line.find('-', 4); at != std::string_view::npos; at = line.find('-', at + 1)) {
    const auto text = line.substr(at - 4);
    if (!startsLike(text, kPattern)) continue;
    const auto two = [&](std::size_t from) { return digitsOf(text.substr(from, 2)); };
    const auto date = std::chrono::year(digitsOf(text.substr(0, 4))) / two(5) / two(8);
    if (!date.ok()) continue;
    const auto days = std::chrono::sys_days(date).time_since_epoch().count();
    double seconds = static_cast<double>(days) * 86400 + two(11) * 3600 + two(14) * 60 + two(17);
    const auto fraction = text.substr(kPattern.size());
    if (startsLike(fraction, ".000") || startsLike(fraction, ",000")) {
      seconds += digitsOf(fraction.substr(1, 3)) / 1000.0;
    }
    return seconds;
  }
  return std::nullopt;
}

std::string withoutColours(std::string_view line) {
  std::string plain;
  plain.reserve(line.size());
  for (std::size_t at = 0; at < line.size(); ++at) {
    if (line[at] == '[') {
      const auto end = line.find_first_not_of("0123456789;", at + 1);
      if (end != std::string_view::npos && end > at + 1 && line[end] == 'm') {
        at = end;
        continue;
      }
    }
    if (line[at] != '\x1b') plain += line[at];
  }
  return plain;
}

}  // namespace rackform::training::logs
