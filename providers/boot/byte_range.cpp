#include "providers/boot/byte_range.hpp"

#include <algorithm>
#include <charconv>
#include <optional>

namespace rackform::boot {
namespace {

std::optional<std::uint64_t> offsetOf(std::string_view digits) {
  std::uint64_t number = 0;
  const auto [end, problem] = std::from_chars(digits.data(), digits.data() + digits.size(), number);
  if (end != digits.data() + digits.size() || digits.empty()) return std::nullopt;
  return problem == std::errc() ? number : UINT64_MAX;
}

}  // namespace

ByteRange byteRangeOf(std::string_view header, std::uint64_t size) {
  using enum ByteRange::Kind;
  constexpr std::string_view kUnit = "bytes=";
  const ByteRange whole{Whole, 0, size};
  const auto dash = header.find('-');
  if (!header.starts_with(kUnit) || dash == std::string_view::npos) return whole;
  const auto from = header.substr(kUnit.size(), dash - kUnit.size());
  const auto to = header.substr(dash + 1);
  if (from.empty()) {
    const auto tail = offsetOf(to);
    if (!tail) return whole;
    const auto count = std::min(*tail, size);
    return count == 0 ? ByteRange{Unsatisfiable} : ByteRange{Part, size - count, count};
  }
  const auto first = offsetOf(from);
  const auto last = to.empty() ? std::optional(UINT64_MAX) : offsetOf(to);
  if (!first || !last || *last < *first) return whole;
  if (*first >= size) return {Unsatisfiable};
  return {Part, *first, std::min(*last, size - 1) - *first + 1};
}

}  // namespace rackform::boot
