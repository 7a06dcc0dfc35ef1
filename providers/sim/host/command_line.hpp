#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace rackform::sim {

/// The words that a POSIX shell would make of `line`. Empty if a quote is left open, or a shell
/// would do more than split it: expand, redirect or run several commands.
std::optional<std::vector<std::string>> splitCommandLine(std::string_view line);

}  // namespace rackform::sim
