#pragma once

#include <string>
#include <string_view>

namespace rackform {

/// Padded, on one line.
std::string base64Of(std::string_view bytes);

/// Passes over white space. Empty if it is malformed.
std::string bytesOfBase64(std::string_view text);

}  // namespace rackform
