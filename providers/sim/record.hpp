#pragma once

#include <filesystem>
#include <string_view>

#include "engine/base/clock.hpp"
#include "engine/base/files.hpp"
#include "engine/base/json.hpp"

namespace rackform::sim {

/// What the devices saw, one JSON object a line. Tests judge a client by it.
class Record {
 public:
  Record(const std::filesystem::path& file, bool tracesRequests);

  /// The line is in the file when this returns.
  void add(Time time, std::string_view device, std::string_view event, const json::object& details);
  bool tracesRequests() const { return tracesRequests_; }

 private:
  Descriptor file_;
  bool tracesRequests_;
};

}  // namespace rackform::sim
