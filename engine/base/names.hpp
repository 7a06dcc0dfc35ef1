#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace rackform {

/// The most names that one pattern may stand for.
inline constexpr std::size_t kMaxRangeSize = 100'000;

/// Expands "r[001-003,007]-c[01-02]", the last range varying fastest; zero padding is kept.
/// Brackets that hold a colon are an IPv6 address and stay as they are.
/// Throws Error for a reversed, malformed or oversized range, before expanding any of it.
std::vector<std::string> expandRanges(std::string_view pattern);

/// The inverse of expandRanges: few patterns, in natural order, that stand for exactly these
/// names, such as "r[001-128]-c[01-18]".
std::vector<std::string> foldNames(std::vector<std::string> names);

/// Splits "r[1,2],cp01" at the commas outside brackets.
std::vector<std::string> splitPatterns(std::string_view list);

/// `*` matches any run of characters and `?` any one.
bool globMatches(std::string_view glob, std::string_view text);

/// The candidate that `word` is most likely a misspelling of, if any is close.
std::optional<std::string> nearest(std::string_view word,
                                   const std::vector<std::string>& candidates);

/// Orders runs of digits by value, so that r2 comes before r10.
bool naturalLess(std::string_view left, std::string_view right);

}  // namespace rackform
