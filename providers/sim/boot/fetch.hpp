#pragma once

#include <optional>
#include <string>

namespace rackform::sim {

struct Fetched {
  int status = 0;  // 0 if no whole answer came.
  std::string body;
};

/// One HTTP/1.0 request, a POST if there is a `form`. A URL off loopback is not contacted. Only the
/// first 16 MiB of a body are kept.
Fetched fetch(const std::string& url, const std::optional<std::string>& form = std::nullopt);

/// "name=value", as application/x-www-form-urlencoded spells it.
std::string formOf(const std::string& name, const std::string& value);

}  // namespace rackform::sim
