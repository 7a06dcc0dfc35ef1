#pragma once

// Heavy: for the files of a module that reads or writes JSON, never for its public headers.

#include <boost/json.hpp>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace rackform {

namespace json = boost::json;

/// Reads JSON that others wrote: a member that is missing or of another type reads as empty.
/// A view lives no longer than the value that it looks at.
class JsonView {
 public:
  JsonView() = default;
  JsonView(const json::value& value) : value_(&value) {}  // NOLINT(*-explicit-*)

  JsonView operator[](std::string_view key) const {
    const auto* object = value_ != nullptr ? value_->if_object() : nullptr;
    const auto* member = object != nullptr ? object->if_contains(key) : nullptr;
    return member != nullptr ? JsonView(*member) : JsonView();
  }

  /// False for null too.
  bool exists() const { return value_ != nullptr && !value_->is_null(); }
  const json::value* value() const { return value_; }

  std::string_view view() const;
  std::string text() const { return std::string(view()); }
  std::optional<std::int64_t> integer() const;
  std::optional<bool> boolean() const;
  const json::array& items() const;
  const json::object& members() const;
  /// The strings of an array.
  std::vector<std::string> texts() const;

 private:
  const json::value* value_ = nullptr;
};

json::array jsonArray(const std::vector<std::string>& texts);

/// Indented by two spaces, with a final newline.
std::string prettyJson(const json::value& value);

}  // namespace rackform
