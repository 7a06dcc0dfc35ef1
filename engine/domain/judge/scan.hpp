#pragma once

// Cheap ways to read a line of a log.

#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace rackform::judging {

bool has(std::string_view text, std::string_view part);
bool hasAny(std::string_view text, std::initializer_list<std::string_view> parts);
bool isAnyOf(std::string_view text, std::initializer_list<std::string_view> words);

/// What follows the first `mark`; empty without one.
std::string_view after(std::string_view text, std::string_view mark);
/// What precedes the first `mark`; everything without one.
std::string_view before(std::string_view text, std::string_view mark);

std::string_view firstWord(std::string_view text);
/// Split at spaces and tabs.
std::vector<std::string_view> wordsOf(std::string_view text);

/// Empty unless all of the text is one number, of a size that a measurement could have.
std::optional<double> numberOf(std::string_view text);
/// Likewise, for a whole number from 0 to a billion.
std::optional<int> countOf(std::string_view text);
std::optional<std::uint32_t> hexOf(std::string_view text);

/// Foreign text, short and safe enough to keep in a finding.
std::string excerpt(std::string_view text);

/// The time at the start of a line of dmesg, syslog or the journal, in seconds from no fixed point.
std::optional<double> logSeconds(std::string_view line);

}  // namespace rackform::judging
