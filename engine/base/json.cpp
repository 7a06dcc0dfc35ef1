#include "engine/base/json.hpp"

namespace rackform {
namespace {

void appendPretty(std::string& out, const json::value& value, std::size_t depth) {
  const char* separator = "";
  const auto newLine = [&](const char* before, std::size_t level) {
    out.append(before).append("\n").append(2 * level, ' ');
    separator = ",";
  };
  if (const auto* object = value.if_object(); object != nullptr && !object->empty()) {
    out += '{';
    for (const auto& member : *object) {
      newLine(separator, depth + 1);
      out += json::serialize(member.key()) + ": ";
      appendPretty(out, member.value(), depth + 1);
    }
    newLine("", depth);
    out += '}';
  } else if (const auto* array = value.if_array(); array != nullptr && !array->empty()) {
    out += '[';
    for (const auto& item : *array) {
      newLine(separator, depth + 1);
      appendPretty(out, item, depth + 1);
    }
    newLine("", depth);
    out += ']';
  } else {
    out += json::serialize(value);
  }
}

}  // namespace

std::string_view JsonView::view() const {
  if (!exists() || !value_->is_string()) return {};
  return value_->get_string();
}

std::optional<std::int64_t> JsonView::integer() const {
  if (!exists() || !value_->is_int64()) return std::nullopt;
  return value_->get_int64();
}

std::optional<bool> JsonView::boolean() const {
  if (!exists() || !value_->is_bool()) return std::nullopt;
  return value_->get_bool();
}

const json::array& JsonView::items() const {
  static const json::array none;
  return exists() && value_->is_array() ? value_->get_array() : none;
}

const json::object& JsonView::members() const {
  static const json::object none;
  return exists() && value_->is_object() ? value_->get_object() : none;
}

std::vector<std::string> JsonView::texts() const {
  std::vector<std::string> found;
  for (const auto& item : items()) {
    if (item.is_string()) found.emplace_back(item.get_string());
  }
  return found;
}

json::array jsonArray(const std::vector<std::string>& texts) {
  json::array array;
  for (const auto& text : texts) array.emplace_back(text);
  return array;
}

std::string prettyJson(const json::value& value) {
  std::string out;
  appendPretty(out, value, 0);
  return out + '\n';
}

}  // namespace rackform
