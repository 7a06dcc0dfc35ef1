#pragma once

// Markup in which text stays text.

#include <concepts>
#include <cstddef>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "engine/base/clock.hpp"

namespace rackform::cli::report {

/// Markup as it is written in our source. Nothing that is known only at run time can become one.
struct Literal {
  consteval Literal(const char* markup) : text(markup) {}  // NOLINT(*-explicit-*)
  std::string_view text;
};

/// Any string that becomes Html is escaped, for an element or a quoted attribute alike, and made
/// valid UTF-8 with no control characters but line feeds.
class Html {
 public:
  Html() = default;
  // NOLINTBEGIN(*-explicit-*)
  Html(std::string_view text);
  Html(const std::string& text) : Html(std::string_view(text)) {}
  Html(const char* text) : Html(std::string_view(text)) {}
  Html(std::integral auto count) : text_(std::to_string(count)) {}
  /// A coordinate, to a tenth.
  Html(double position);
  // NOLINTEND(*-explicit-*)

  /// Each "{}" of `pattern` stands for the next of `parts`.
  Html(Literal pattern, std::initializer_list<Html> parts);

  Html& operator+=(const Html& more) {
    text_ += more.text_;
    return *this;
  }
  bool empty() const { return text_.empty(); }
  const std::string& text() const { return text_; }

 private:
  std::string text_;
};

template <typename... Parts>
Html html(Literal pattern, const Parts&... parts) {
  return Html(pattern, std::initializer_list<Html>{Html(parts)...});
}

/// A heading that starts with '>' is of a column of numbers.
Html tableOf(std::initializer_list<std::string_view> headings, const Html& rows);

/// A last row that says how many were left out; nothing if `count` is within `shown`.
Html rowsLeftOut(std::size_t count, std::size_t shown);

/// About four digits, with commas: "23,940", "930.5", "0.1711". A dash for none.
std::string amount(std::optional<double> value);
std::string amount(std::optional<double> value, std::string_view unit);

/// "2,304 trays".
std::string many(std::size_t count, std::string_view noun);

/// Folded into ranges, and cut short if that leaves many.
std::string namesOf(std::vector<std::string> names);

/// "2026-06-01 14:05 UTC".
std::string moment(Time time);

}  // namespace rackform::cli::report
