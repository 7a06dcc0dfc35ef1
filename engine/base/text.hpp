#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "engine/base/clock.hpp"

namespace rackform {

std::string lowercase(std::string_view text);
std::string_view trimmed(std::string_view text);
std::string joined(const std::vector<std::string>& parts, std::string_view separator);
std::vector<std::string> split(std::string_view text, char separator);

/// Makes foreign text safe for one line of a terminal or a log: control characters and broken
/// UTF-8 become '?', and what passes `limit` bytes becomes "...".
std::string printable(std::string_view text, std::size_t limit = 2000);

/// One word for a POSIX shell, quoted only if it needs to be.
std::string shellWord(std::string_view text);

/// "1 tray", "2 trays".
std::string counted(std::size_t count, std::string_view noun);

/// The two largest units: "45s", "11m 30s", "3d 4h".
std::string formatDuration(Duration duration);

/// RFC 3339 in UTC, to the second.
std::string formatTime(Time time);

}  // namespace rackform
