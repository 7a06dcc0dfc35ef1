#include "engine/config/decode.hpp"

#include <algorithm>
#include <cstdint>

namespace rackform::config {
namespace {

using namespace std::string_view_literals;

struct Encoding {
  std::size_t unitBytes;
  bool bigEndian;
};

/// Without a byte order mark, the zero bytes of the first character tell: it is ASCII.
Encoding detectEncoding(std::string_view bytes) {
  const auto hasAt = [&](std::size_t at, std::string_view part) {
    return at <= bytes.size() && bytes.substr(at).starts_with(part);
  };
  if (hasAt(0, "\0\0\xFE\xFF"sv) || hasAt(0, "\0\0\0"sv)) return {4, true};
  if (hasAt(0, "\xFF\xFE\0\0"sv) || hasAt(1, "\0\0\0"sv)) return {4, false};
  if (hasAt(0, "\xFE\xFF"sv) || hasAt(0, "\0"sv)) return {2, true};
  if (hasAt(0, "\xFF\xFE"sv) || hasAt(1, "\0"sv)) return {2, false};
  return {1, false};
}

void appendUtf8(std::string& text, std::uint32_t code) {
  if (code > 0x10ffff || (code >= 0xd800 && code <= 0xdfff)) code = 0;
  if (code < 0x80) {
    text += static_cast<char>(code);
    return;
  }
  unsigned trailing = 1U + (code >= 0x800 ? 1U : 0U) + (code >= 0x10000 ? 1U : 0U);
  text += static_cast<char>((0xff80U >> trailing) | (code >> (6 * trailing)));
  while (trailing-- > 0) text += static_cast<char>(0x80U | ((code >> (6 * trailing)) & 0x3fU));
}

std::string wideToUtf8(std::string_view bytes, Encoding encoding) {
  const auto peek = [&]() -> std::uint32_t {
    if (bytes.size() < encoding.unitBytes) return 0;
    std::uint32_t unit = 0;
    for (std::size_t at = 0; at < encoding.unitBytes; ++at) {
      const auto index = encoding.bigEndian ? at : encoding.unitBytes - 1 - at;
      unit = unit << 8U | static_cast<unsigned char>(bytes[index]);
    }
    return unit;
  };
  const auto take = [&] {
    const auto unit = peek();
    bytes.remove_prefix(std::min(encoding.unitBytes, bytes.size()));
    return unit;
  };
  std::string text;
  while (!bytes.empty()) {
    auto code = take();
    const bool surrogatePair = code >> 10U == 0x36 && peek() >> 10U == 0x37;
    if (surrogatePair) code = 0x10000 + ((code & 0x3ffU) << 10U) + (take() & 0x3ffU);
    appendUtf8(text, code);
  }
  return text;
}

std::string withPlainLineEnds(std::string_view raw) {
  constexpr auto kByteOrderMark = "\xEF\xBB\xBF"sv;
  std::string text;
  text.reserve(raw.size());
  while (!raw.empty()) {
    // Files joined with cat keep their marks, at the start of a line.
    while (raw.starts_with(kByteOrderMark)) raw.remove_prefix(kByteOrderMark.size());
    const auto line = raw.substr(0, raw.find_first_of("\r\n"));
    text.append(line) += '\n';
    raw.remove_prefix(line.size());
    raw.remove_prefix(raw.starts_with("\r\n") ? 2 : std::min<std::size_t>(raw.size(), 1));
  }
  return text;
}

}  // namespace

std::string decodeText(std::string_view bytes) {
  const auto encoding = detectEncoding(bytes);
  if (encoding.unitBytes == 1) return withPlainLineEnds(bytes);
  return withPlainLineEnds(wideToUtf8(bytes, encoding));
}

}  // namespace rackform::config
