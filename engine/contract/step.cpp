#include "engine/contract/step.hpp"

namespace rackform {

Values withPrefix(const Values& values, std::string_view prefix) {
  Values found;
  for (const auto& [key, value] : values) {
    if (key.starts_with(prefix)) found[key.substr(prefix.size())] = value;
  }
  return found;
}

std::string valueOf(const Values& values, const std::string& key) {
  const auto found = values.find(key);
  return found == values.end() ? "" : found->second;
}

}  // namespace rackform
