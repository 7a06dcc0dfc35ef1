#include "engine/domain/cabling/dump_lines.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>

#include "engine/base/error.hpp"
#include "engine/base/text.hpp"

namespace rackform::cabling::dumps {

void Cursor::skipBlanks() {
  constexpr std::string_view kNoBreak = "\u00a0";  // As mail and wikis paste it.
  while (!rest_.empty()) {
    if (rest_.front() == ' ' || rest_.front() == '\t') {
      rest_.remove_prefix(1);
    } else if (rest_.front() == kNoBreak.front() && rest_.starts_with(kNoBreak)) {
      rest_.remove_prefix(kNoBreak.size());
    } else {
      return;
    }
  }
}

bool Cursor::skip(std::string_view word) {
  skipBlanks();
  if (!rest_.starts_with(word)) return false;
  rest_.remove_prefix(word.size());
  return true;
}

int Cursor::number() {
  skipBlanks();
  std::uint16_t value = 0;
  const auto parsed = std::from_chars(rest_.data(), rest_.data() + rest_.size(), value);
  failed_ = failed_ || parsed.ec != std::errc();
  rest_.remove_prefix(std::size_t(parsed.ptr - rest_.data()));
  return value;
}

Guid Cursor::hex() {
  skip("0x");
  Guid value = 0;
  const auto parsed = std::from_chars(rest_.data(), rest_.data() + rest_.size(), value, 16);
  failed_ = failed_ || parsed.ec != std::errc();
  rest_.remove_prefix(std::size_t(parsed.ptr - rest_.data()));
  return value;
}

std::string_view Cursor::word() {
  skipBlanks();
  return takeTo(std::min(rest_.find_first_of(" \t\xc2"), rest_.size()), "");
}

std::string_view Cursor::takeTo(std::size_t at, std::string_view end) {
  if (at == std::string_view::npos) {
    failed_ = true;
    return {};
  }
  const auto taken = rest_.substr(0, at);
  rest_.remove_prefix(at + end.size());
  return taken;
}

bool Lines::next() {
  while (!rest_.empty()) {
    const auto end = std::min(rest_.find('\n'), rest_.size() - 1);
    line_ = trimmed(rest_.substr(0, end + 1));
    rest_.remove_prefix(end + 1);
    ++number_;
    if (!line_.empty()) return true;
  }
  return false;
}

void Lines::refuse() const {
  throw Error(fmt::format("is cut off{} in line {}; take the whole dump again",
                          trimmed(rest_).empty() ? "" : ", or damaged,", number_));
}

}  // namespace rackform::cabling::dumps
