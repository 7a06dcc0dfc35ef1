#include "engine/config/secret_table.hpp"

#include "engine/base/error.hpp"
#include "engine/base/json.hpp"
#include "engine/config/decode.hpp"

namespace rackform::config {
namespace {

constexpr const char* kTableVersionKey = "formatVersion";
constexpr int kTableVersion = 1;

}  // namespace

SecretTable parseSecretTable(std::string_view text) {
  boost::system::error_code failure;
  const auto parsed = json::parse(decodeText(text), failure);
  if (failure || !parsed.is_object()) throw Error("the file is not one JSON object");
  SecretTable table;
  for (const auto& member : parsed.get_object()) {
    if (member.key() == kTableVersionKey) {
      if (member.value() != kTableVersion) throw Error("the file has an unknown formatVersion");
    } else if (const auto* value = member.value().if_string()) {
      table[member.key()] = *value;
    } else {
      throw Error("a value in the file is not in quotes");
    }
  }
  return table;
}

std::string secretTableText(const SecretTable& table) {
  json::object object;
  object[kTableVersionKey] = kTableVersion;
  for (const auto& [key, value] : table) object[key] = value;
  return prettyJson(object);
}

}  // namespace rackform::config
