#include "engine/config/diagnostics.hpp"

#include <algorithm>

#include "engine/base/names.hpp"
#include "engine/base/text.hpp"
#include "engine/config/limits.hpp"

namespace rackform::config {

void Diagnostics::add(const SourcePosition& position, std::string message) {
  std::tuple key(position.file, position.line, position.column);
  const auto [first, last] = messages_.equal_range(key);
  if (std::any_of(first, last, [&](const auto& known) { return known.second == message; })) return;
  if (messages_.size() < kMaxErrors) {
    messages_.emplace(std::move(key), std::move(message));
  } else {
    overflowed_ = true;
  }
}

void Diagnostics::add(const Node& node, std::string message) {
  add(node.place.position(), std::move(message));
}

void Diagnostics::addOnce(const Node& node, std::string message) {
  const auto position = node.place.position();
  if (messages_.contains({position.file, position.line, position.column})) return;
  add(position, std::move(message));
}

void Diagnostics::addAll(const Diagnostics& others) {
  for (const auto& [key, message] : others.messages_) {
    add({std::get<0>(key), std::get<1>(key), std::get<2>(key)}, message);
  }
  overflowed_ = overflowed_ || others.overflowed_;
}

std::vector<Diagnostic> Diagnostics::list() const {
  std::vector<Diagnostic> all;
  for (const auto& [key, message] : messages_) {
    all.push_back({{printable(std::get<0>(key)), std::get<1>(key), std::get<2>(key)}, message});
  }
  if (overflowed_) {
    all.push_back({all.back().position,
                   "only the first " + std::to_string(kMaxErrors) + " messages are shown"});
  }
  return all;
}

std::string inQuotes(std::string_view text) {
  return "'" + printable(text, 80) + "'";
}

std::string keyInQuotes(std::string_view key) {
  const auto separator = key.find_first_of(":= \t");
  if (separator == std::string_view::npos) return inQuotes(key);
  return inQuotes(std::string(key.substr(0, separator + 1)) + "...");
}

std::string alternatives(std::vector<std::string> words) {
  if (words.size() < 2) return joined(words, "");
  const std::string last = words.back();
  words.pop_back();
  return joined(words, ", ") + " or " + last;
}

std::string suggestion(std::string_view word, const std::vector<std::string>& candidates) {
  constexpr std::size_t kFewCandidates = 13;
  if (const auto guess = nearest(word, candidates)) {
    return "; did you mean " + inQuotes(*guess) + "?";
  }
  if (candidates.empty() || candidates.size() > kFewCandidates) return "";
  return "; expected " + alternatives(candidates);
}

}  // namespace rackform::config
