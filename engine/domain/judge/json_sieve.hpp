#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "engine/base/json.hpp"

namespace rackform::judging {

/// Parts a stream into JSON objects, each of which starts a line, and the text around them.
class JsonSieve {
 public:
  /// What one document may take in memory.
  static constexpr std::size_t kMostBytes = std::size_t{32} << 20U;

  struct Sinks {
    std::function<void(std::string_view)> text;
    std::function<void(JsonView)> document;
    std::function<void(std::string_view why)> broken;  // "is cut off"
  };

  explicit JsonSieve(Sinks sinks);
  JsonSieve(const JsonSieve&) = delete;
  JsonSieve& operator=(const JsonSieve&) = delete;
  ~JsonSieve();

  void feed(std::string_view bytes);
  /// The stream has ended; another may follow.
  void end();

 private:
  enum class Place : std::uint8_t { LineStart, Text, Document, RestOfLine };
  struct Parser;

  /// Returns how many bytes it took.
  std::size_t parse(std::string_view bytes);

  Sinks sinks_;
  Place place_ = Place::LineStart;
  std::unique_ptr<Parser> parser_;
};

/// A number, or a string that holds one. Empty for "nan".
std::optional<double> jsonNumber(JsonView value);

}  // namespace rackform::judging
