#pragma once

// Figures in the lines that training frameworks print.

#include <optional>
#include <string>
#include <string_view>

namespace rackform::training::logs {

inline bool mentions(std::string_view line, std::string_view text) {
  return line.find(text) != std::string_view::npos;
}

/// The number that follows the first `label`, past spaces, quotes and leading dots. It may have
/// thousands commas, and may be NaN or infinite. Empty if other characters are mixed into it.
std::optional<double> numberAfter(std::string_view line, std::string_view label);

/// The same, if it is a whole number from 0 to a billion.
std::optional<int> countAfter(std::string_view line, std::string_view label);

/// The first "2025-03-04 00:44:44,441" or the like, in seconds. Only differences mean anything.
std::optional<double> timestampIn(std::string_view line);

/// Without colour codes, with or without their escape character.
std::string withoutColours(std::string_view line);

}  // namespace rackform::training::logs
