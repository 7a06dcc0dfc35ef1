#pragma once

#include <string>
#include <vector>

namespace rackform {

/// Replaces each of the values with "***" wherever it stands in `text`: as it is, or written with
/// any of JSON's escapes, even as JSON quoted within JSON. Values that overlap become one mask.
std::string masked(const std::string& text, const std::vector<std::string>& values);

}  // namespace rackform
