#include "engine/kinds/values.hpp"

#include <charconv>
#include <cmath>
#include <map>

#include "engine/base/text.hpp"

namespace rackform::kinds {
namespace {

/// Removes the decimal number that starts `text`.
double takeNumber(std::string_view& text) {
  double number = 0;
  const auto parsed =
      std::from_chars(text.data(), text.data() + text.size(), number, std::chars_format::fixed);
  text.remove_prefix(static_cast<std::size_t>(parsed.ptr - text.data()));
  return number;
}

}  // namespace

std::string textOf(const Node& node, const std::string& fallback) {
  return node.isScalar() ? node.text : fallback;
}

std::vector<std::string> textsOf(const Node& list) {
  std::vector<std::string> texts;
  for (const auto& item : list.items) {
    if (item->isScalar()) texts.push_back(item->text);
  }
  return texts;
}

std::optional<int> integerOf(const Node& node) {
  if (!node.isScalar()) return std::nullopt;
  return std::stoi(node.text);
}

std::optional<double> numberOf(const Node& node) {
  if (!node.isScalar()) return std::nullopt;
  std::string_view text = node.text;
  return takeNumber(text);
}

bool isTrue(const Node& node) {
  return lowercase(textOf(node)) == "true";
}

std::optional<Duration> durationOf(const Node& node) {
  if (!node.isScalar()) return std::nullopt;
  static const std::map<std::string_view, double> millisecondsIn{
      {"ms", 1}, {"s", 1e3}, {"m", 60e3}, {"h", 3600e3}, {"d", 86400e3}};
  double total = 0;
  for (std::string_view rest = node.text; !rest.empty();) {
    const double count = takeNumber(rest);
    const auto unit = rest.substr(0, rest.find_first_of("0123456789"));
    total += count * millisecondsIn.at(unit);
    rest.remove_prefix(unit.size());
  }
  return Duration(std::llround(total));
}

std::optional<std::int64_t> bytesPerSecondOf(const Node& node) {
  if (!node.isScalar()) return std::nullopt;
  std::string_view rest = node.text;
  double rate = takeNumber(rest);
  const auto unit = lowercase(trimmed(rest));
  if (const auto prefix = std::string_view("kmg").find(unit[0]); prefix != std::string::npos) {
    rate *= std::pow(unit[1] == 'i' ? 1024 : 1000, prefix + 1);
  }
  return std::llround(unit.ends_with("bit/s") ? rate / 8 : rate);
}

std::optional<SecretRef> secretOf(const Node& node) {
  if (!node.isMap()) return std::nullopt;
  SecretRef secret{.key = textOf(node["key"]),
                   .command = textsOf(node["exec"]),
                   .directory = node.place.file->location.parent_path(),
                   .origin = node.place.position()};
  using enum SecretRef::Source;
  for (const auto& [key, source] :
       {std::pair{"env", Env}, {"file", File}, {"sops", Sops}, {"exec", Exec}}) {
    if (node[key].isAbsent()) continue;
    secret.source = source;
    secret.name = textOf(node[key]);
  }
  return secret;
}

std::optional<Duration> positiveDuration(const Node& map, std::string_view key,
                                         config::Diagnostics& errors) {
  const auto duration = durationOf(map[key]);
  if (duration != Duration(0)) return duration;
  errors.add(map[key], config::inQuotes(key) + " must be longer than zero");
  return std::nullopt;
}

std::optional<double> positiveNumber(const Node& map, std::string_view key,
                                     config::Diagnostics& errors) {
  if (!map[key].isScalar()) return std::nullopt;
  std::string_view text = map[key].text;
  if (const double number = takeNumber(text); number > 0) return number;
  errors.add(map[key], config::inQuotes(key) + " must be more than zero");
  return std::nullopt;
}

void refuseIdle(const Node& map, std::initializer_list<const char*> keys, const std::string& why,
                config::Diagnostics& errors) {
  for (const auto* key : keys) {
    const auto* entry = map.find(key);
    if (entry == nullptr || entry->value->isInvalid()) continue;
    errors.add(*entry->key, config::inQuotes(key) + " does nothing " + why);
  }
}

void mergeEnvironment(std::map<std::string, std::string>& environment, const Node& map) {
  for (const auto& [name, value] : map.entries) {
    if (value->isScalar()) environment[name->text] = value->text;
    if (value->isNull()) environment.erase(name->text);
  }
}

}  // namespace rackform::kinds
