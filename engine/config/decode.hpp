#pragma once

#include <string>
#include <string_view>

namespace rackform::config {

/// UTF-8, UTF-16 or UTF-32, told apart as YAML prescribes, as UTF-8 with "\n" for every line end
/// and no byte order marks. A broken code unit becomes a NUL, which no document may hold.
std::string decodeText(std::string_view bytes);

}  // namespace rackform::config
