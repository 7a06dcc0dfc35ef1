#pragma once

// A file of many secrets, which `{file: PATH, key: KEY}` reads: one JSON object of strings.

#include <cstddef>
#include <map>
#include <string>
#include <string_view>

namespace rackform::config {

using SecretTable = std::map<std::string, std::string>;

inline constexpr std::size_t kMaxSecretTableBytes = std::size_t{64} << 20U;

/// Throws an Error that quotes nothing of the text.
SecretTable parseSecretTable(std::string_view text);

std::string secretTableText(const SecretTable& table);

}  // namespace rackform::config
