#pragma once

#include <map>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "engine/base/error.hpp"
#include "engine/config/node.hpp"

namespace rackform::config {

/// Gathers messages in order of position, each once, up to kMaxErrors.
/// A message never quotes a source line, or a value that could be a secret.
class Diagnostics {
 public:
  void add(const SourcePosition& position, std::string message);
  void add(const Node& node, std::string message);
  /// For a mistake that every rack of a range would report in its own words: the first one stands.
  void addOnce(const Node& node, std::string message);
  void addAll(const Diagnostics& others);

  bool empty() const { return messages_.empty(); }
  /// Once this holds, nothing more is kept, so nothing more is worth looking for.
  bool full() const { return overflowed_; }
  std::vector<Diagnostic> list() const;

 private:
  std::multimap<std::tuple<std::string, int, int>, std::string> messages_;
  bool overflowed_ = false;
};

/// The operator's text in single quotes, shortened and safe to print.
std::string inQuotes(std::string_view text);

/// Like inQuotes, but without what follows a separator: in `{password:abc}` the key holds a value.
std::string keyInQuotes(std::string_view key);

/// "a, b or c".
std::string alternatives(std::vector<std::string> words);

/// "; did you mean 'x'?" if a candidate is close, else "; expected a, b or c" if they are few.
std::string suggestion(std::string_view word, const std::vector<std::string>& candidates);

}  // namespace rackform::config
