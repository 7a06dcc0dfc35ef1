#include "engine/workflows/floor/redact.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <vector>

#include "engine/base/text.hpp"

namespace rackform::floor {
namespace {

constexpr auto kNowhere = std::string_view::npos;
constexpr std::string_view kEndsOfWord = " \t\r\n\"'\\,;&<>";

/// The ends of names, in lower case.
constexpr std::array<std::string_view, 9> kSecretNames{"password", "passwd",  "passphrase",
                                                       "token",    "secret",  "authorization",
                                                       "cookie",   "api_key", "session"};

struct Span {
  std::size_t begin;
  std::size_t end;
};

std::size_t orEnd(std::size_t at, std::string_view text) {
  return std::min(at, text.size());
}

/// The text up to the closing quote, which is escaped if the opening one was.
Span quotedValue(std::string_view text, std::size_t begin, char quote, bool escaped) {
  std::size_t end = begin;
  while (end < text.size() && text[end] != '\n' && text[end] != quote && text[end] != '"') {
    if (text[end] == '\\' && escaped && text.substr(end + 1, 1) == "\"") break;
    end += text[end] == '\\' ? 2 : 1;
  }
  return {begin, orEnd(end, text)};
}

/// Of `name: value`, `name=value` or `"name": "value"`, from the end of the name.
Span valueAfter(std::string_view text, std::size_t at) {
  const std::size_t sign = orEnd(text.find_first_not_of("\\\"' ", at), text);
  if (sign == text.size() || (text[sign] != ':' && text[sign] != '=')) return {at, at};
  std::size_t begin = orEnd(text.find_first_not_of(" \t", sign + 1), text);
  const std::string_view rest = text.substr(begin);
  if (rest.starts_with("\\\"")) return quotedValue(text, begin + 2, '"', true);
  if (rest.starts_with('\'')) return quotedValue(text, begin + 1, '\'', false);
  const bool jsonKey = text.substr(at, 1) == "\"";
  if (rest.starts_with('"')) {
    // In "Enter the password:", the quote ends a string of JSON.
    const bool closes = !jsonKey && rest.substr(1, 1).find_first_not_of(",\n}]") == kNowhere;
    return closes ? Span{at, at} : quotedValue(text, begin + 1, '"', false);
  }
  if (jsonKey) return {at, at};  // A null, a number or an object.
  for (const std::string_view scheme : {"basic ", "bearer ", "token "}) {
    if (rest.starts_with(scheme)) begin += scheme.size();
  }
  return {begin, orEnd(text.find_first_of(kEndsOfWord, begin), text)};
}

void findInUrl(std::string_view text, std::size_t begin, std::vector<Span>& spans) {
  constexpr std::size_t kShortestToken = 32;
  const auto url = text.substr(begin, orEnd(text.find_first_of(kEndsOfWord, begin), text) - begin);
  const auto login = url.substr(0, url.find('/'));
  if (const auto end = login.rfind('@'); end != kNowhere && login.find(':') < end)
    spans.push_back({begin + login.find(':') + 1, begin + end});
  for (std::size_t at = 0; at < url.size();) {
    const auto end = orEnd(url.find_first_not_of("0123456789abcdef", at), url);
    if (end - at >= kShortestToken) spans.push_back({begin + at, begin + end});
    at = end + 1;
  }
}

void findPrivateKeys(std::string_view text, std::vector<Span>& spans) {
  constexpr std::string_view kMark = "private key-----";
  for (auto at = text.find(kMark); at != kNowhere;) {
    const auto begin = at + kMark.size();
    auto end = begin;
    while (end < text.size() && text[end] != '"' && !text.substr(end).starts_with("-----"))
      end = orEnd(end + (text[end] == '\\' ? 2 : 1), text);
    spans.push_back({begin, end});
    const auto closing = text.substr(end).starts_with("-----end") ? text.find(kMark, end) : end;
    at = closing == kNowhere ? kNowhere : text.find(kMark, closing + 1);
  }
}

}  // namespace

std::string redacted(std::string_view text) {
  const std::string lower = lowercase(text);
  std::vector<Span> spans;
  for (const auto name : kSecretNames) {
    for (auto at = lower.find(name); at != kNowhere; at = lower.find(name, spans.back().end))
      spans.push_back(valueAfter(lower, at + name.size()));
  }
  for (auto at = lower.find("://"); at != kNowhere; at = lower.find("://", at)) {
    findInUrl(lower, at + 3, spans);
    at = lower.find_first_of(kEndsOfWord, at);
  }
  findPrivateKeys(lower, spans);
  std::ranges::sort(spans, {}, &Span::begin);

  std::string result;
  std::size_t copied = 0;
  for (const auto& [begin, end] : spans) {
    if (begin == end || end <= copied) continue;
    if (begin >= copied) result.append(text.substr(copied, begin - copied)).append("***");
    copied = end;
  }
  return result.append(text.substr(copied));
}

}  // namespace rackform::floor
