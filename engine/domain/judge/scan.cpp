#include "engine/domain/judge/scan.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <chrono>
#include <cmath>
#include <cstring>

#include "engine/base/text.hpp"

namespace rackform::judging {
namespace {

std::size_t positionOf(std::string_view text, std::string_view part) {
  if (text.size() < part.size()) return std::string_view::npos;
  const void* found = ::memmem(text.data(), text.size(), part.data(), part.size());
  if (found == nullptr) return std::string_view::npos;
  return static_cast<std::size_t>(static_cast<const char*>(found) - text.data());
}

/// "16:24:18", on that day.
std::optional<double> secondsAt(std::optional<int> year, std::optional<int> month,
                                std::optional<int> day, std::string_view time) {
  if (!year || !month || !day || time.size() < 8 || time[2] != ':' || time[5] != ':') return {};
  const auto hours = countOf(time.substr(0, 2));
  const auto minutes = countOf(time.substr(3, 2));
  const auto seconds = countOf(time.substr(6, 2));
  if (!hours || !minutes || !seconds || *year > 9999 || *day > 31) return {};
  const auto date = std::chrono::year(*year) / *month / *day;
  if (!date.ok()) return {};
  const auto days = std::chrono::sys_days(date).time_since_epoch().count();
  return static_cast<double>(days) * 86400 + *hours * 3600 + *minutes * 60 + *seconds;
}

std::optional<int> monthOf(std::string_view name) {
  constexpr std::array<std::string_view, 12> kMonths{"Jan", "Feb", "Mar", "Apr", "May", "Jun",
                                                     "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"};
  const auto* const found = std::ranges::find(kMonths, name);
  if (found == kMonths.end()) return {};
  return static_cast<int>(found - kMonths.begin()) + 1;
}

}  // namespace

bool has(std::string_view text, std::string_view part) {
  return positionOf(text, part) != std::string_view::npos;
}

bool hasAny(std::string_view text, std::initializer_list<std::string_view> parts) {
  return std::ranges::any_of(parts, [&](std::string_view part) { return has(text, part); });
}

bool isAnyOf(std::string_view text, std::initializer_list<std::string_view> words) {
  return std::ranges::find(words, text) != words.end();
}

std::string_view after(std::string_view text, std::string_view mark) {
  const auto at = positionOf(text, mark);
  return at == std::string_view::npos ? std::string_view() : text.substr(at + mark.size());
}

std::string_view before(std::string_view text, std::string_view mark) {
  return text.substr(0, positionOf(text, mark));
}

std::string_view firstWord(std::string_view text) {
  text = trimmed(text);
  return text.substr(0, text.find_first_of(" \t"));
}

std::vector<std::string_view> wordsOf(std::string_view text) {
  std::vector<std::string_view> words;
  const char* const end = text.data() + text.size();
  for (const char* at = text.data(); at != end;) {
    const char* const start = at;
    while (at != end && *at != ' ' && *at != '\t') ++at;
    if (at == start) {
      ++at;
    } else {
      words.emplace_back(start, at);
    }
  }
  return words;
}

std::optional<double> numberOf(std::string_view text) {
  double value = 0;
  const char* const end = text.data() + text.size();
  const auto parsed = std::from_chars(text.data(), text.data() + text.size(), value);
  if (parsed.ec != std::errc() || parsed.ptr != end || !(std::abs(value) < 1e18)) return {};
  return value;
}

std::optional<int> countOf(std::string_view text) {
  int value = 0;
  const char* const end = text.data() + text.size();
  const auto parsed = std::from_chars(text.data(), text.data() + text.size(), value);
  if (parsed.ec != std::errc() || parsed.ptr != end || value < 0 || value > 1'000'000'000) {
    return {};
  }
  return value;
}

std::optional<std::uint32_t> hexOf(std::string_view text) {
  if (!text.starts_with("0x")) return {};
  std::uint32_t value = 0;
  const char* const end = text.data() + text.size();
  const auto parsed = std::from_chars(text.data() + 2, end, value, 16);
  if (parsed.ec != std::errc() || parsed.ptr != end) return {};
  return value;
}

std::string excerpt(std::string_view text) {
  return printable(trimmed(text), 240);
}

std::optional<double> logSeconds(std::string_view line) {
  line = line.substr(0, 40);
  if (line.starts_with('<')) line = after(line, ">");  // The priority, in dmesg --raw.
  if (line.starts_with('[')) {
    if (!has(line, "]")) return {};
    const auto stamp = wordsOf(before(line.substr(1), "]"));
    if (stamp.size() == 1 && after(stamp[0], ".").size() == 6) return numberOf(stamp[0]);
    if (stamp.size() != 5) return {};
    return secondsAt(countOf(stamp[4]), monthOf(stamp[1]), countOf(stamp[2]), stamp[3]);
  }
  if (line.size() >= 19 && line[4] == '-' && line[7] == '-') {
    return secondsAt(countOf(line.substr(0, 4)), countOf(line.substr(5, 2)),
                     countOf(line.substr(8, 2)), line.substr(11));
  }
  if (line.size() < 15 || line[3] != ' ' || line[6] != ' ') return {};
  constexpr int kAnyLeapYear = 2000;  // Syslog prints none.
  return secondsAt(kAnyLeapYear, monthOf(line.substr(0, 3)), countOf(trimmed(line.substr(4, 2))),
                   line.substr(7));
}

}  // namespace rackform::judging
