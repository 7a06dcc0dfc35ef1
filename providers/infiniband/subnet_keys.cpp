#include "providers/infiniband/subnet_keys.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cstdlib>

#include "engine/base/error.hpp"
#include "engine/base/text.hpp"

namespace rackform::infiniband {
namespace {

constexpr std::string_view kProtection = "m_key_protection_level";
constexpr std::string_view kLease = "m_key_lease_period";

std::string_view optionIn(std::string_view line) {
  line = trimmed(line);
  return line.substr(0, line.find_first_of(" \t"));
}

/// The last line wins.
std::uint64_t optionValue(std::string_view options, std::string_view name, std::uint64_t usual) {
  for (const auto& line : split(options, '\n')) {
    if (optionIn(line) != name) continue;
    usual = std::strtoull(std::string(trimmed(line).substr(name.size())).c_str(), nullptr, 0);
  }
  return usual;
}

std::string keyOptions(const std::map<SubnetKey, std::string>& values) {
  std::string lines;
  for (const auto& [key, value] : values) {
    lines += fmt::format("{} {}\n", optionOf(key), value);
    // The lease lets a manager that has lost the key take its ports back.
    if (key == SubnetKey::Management) lines += fmt::format("{} 2\n{} 60\n", kProtection, kLease);
  }
  return lines;
}

}  // namespace

std::string_view optionOf(SubnetKey key) {
  return std::array{"m_key", "sm_key", "sa_key"}.at(static_cast<std::size_t>(key));
}

std::uint64_t factoryValueOf(SubnetKey key) {
  return key == SubnetKey::Management ? 0 : 1;
}

std::optional<std::uint64_t> parseKey(std::string_view text) {
  text = trimmed(text);
  if (text.starts_with("0x") || text.starts_with("0X")) {
    text.remove_prefix(2);
  } else if (text.size() != 16) {
    return std::nullopt;
  }
  std::uint64_t value = 0;
  const char* end = text.data() + text.size();
  const auto parsed = std::from_chars(text.data(), text.data() + text.size(), value, 16);
  return parsed.ec == std::errc() && parsed.ptr == end ? std::optional(value) : std::nullopt;
}

KeyValues revealKeys(const InfiniBandIntent& intent, Secrets& secrets) {
  KeyValues values;
  for (const auto& [key, reference] : intent.keys) {
    const auto value = parseKey(secrets.reveal(reference));
    if (value.value_or(0) <= 1) {
      throw Error(fmt::format(
          "{}: the secret {} {}", reference.origin.text(), reference.describe(),
          value ? "is a default that everyone knows" : "must be 0x and up to 16 hex digits"));
    }
    values[key] = *value;
  }
  return values;
}

KeyValues keysInOptions(std::string_view options) {
  KeyValues values;
  for (const auto key : {SubnetKey::Management, SubnetKey::Sm, SubnetKey::Sa})
    values[key] = optionValue(options, optionOf(key), factoryValueOf(key));
  return values;
}

bool protectsQueries(std::string_view options) {
  return optionValue(options, kProtection, 0) >= 2;
}

std::string keyOptionsToShow(const InfiniBandIntent& intent) {
  std::map<SubnetKey, std::string> references;
  for (const auto& [key, reference] : intent.keys) references[key] = reference.describe();
  return keyOptions(references);
}

std::string optionsWith(std::string_view options, const KeyValues& keys) {
  std::map<SubnetKey, std::string> values;
  for (const auto& [key, value] : keys) values[key] = fmt::format("{:#018x}", value);
  auto lines = split(options, '\n');
  if (!lines.empty() && lines.back().empty()) lines.pop_back();
  for (const auto& wanted : split(keyOptions(values), '\n')) {
    if (wanted.empty()) continue;
    const auto setsIt = [&](const std::string& line) { return optionIn(line) == optionIn(wanted); };
    if (std::ranges::none_of(lines, setsIt)) lines.push_back(wanted);
    std::ranges::replace_if(lines, setsIt, wanted);
  }
  return joined(lines, "\n") + "\n";
}

std::string toolConfigFor(std::string_view options) {
  std::string config;
  for (const auto& [key, value] : keysInOptions(options)) {
    if (key != SubnetKey::Sm && value != factoryValueOf(key))
      config += fmt::format("{}={:#018x}\n", optionOf(key), value);
  }
  return config;
}

}  // namespace rackform::infiniband
