#include "engine/domain/versions.hpp"

#include <algorithm>
#include <cctype>
#include <string>
#include <utility>
#include <vector>

#include "engine/base/text.hpp"

namespace rackform {
namespace {

using VersionFields = std::vector<std::string>;

bool isHexField(std::string_view field) {
  return !field.empty() &&
         std::ranges::all_of(field, [](unsigned char c) { return std::isxdigit(c) != 0; });
}

VersionFields fieldsOf(std::string_view version) {
  std::string text = lowercase(version);
  std::ranges::replace_if(text, [](char c) { return c == '-' || c == '_' || c == ' '; }, '.');
  VersionFields fields;
  for (auto& field : split(text, '.')) {
    if (field.starts_with("0x") && isHexField(field.substr(2))) field.erase(0, 2);
    if (isHexField(field)) field.erase(0, std::min(field.find_first_not_of('0'), field.size() - 1));
    if (!field.empty()) fields.push_back(std::move(field));
  }
  return fields;
}

/// "n04". Other suffixes, such as "alt" or "rc57", name another image and are kept.
bool isBuildSuffix(const std::string& field) {
  return field.starts_with('n') && isHexField(field.substr(1));
}

std::pair<VersionFields, VersionFields> comparableFields(std::string_view declared,
                                                         std::string_view reported) {
  const VersionFields wanted = fieldsOf(declared);
  VersionFields found = fieldsOf(reported);
  if (wanted.empty()) return {wanted, found};
  if (found.size() > wanted.size() && !isHexField(found.front()) && isHexField(wanted.front())) {
    found.erase(found.begin());
  }
  if (found.size() > wanted.size() && isBuildSuffix(found.back())) found.pop_back();
  return {wanted, found};
}

}  // namespace

bool sameVersion(std::string_view declared, std::string_view reported) {
  const auto [wanted, found] = comparableFields(declared, reported);
  return !wanted.empty() && wanted == found;
}

bool isUpgrade(std::string_view declared, std::string_view reported) {
  const auto [wanted, found] = comparableFields(declared, reported);
  if (wanted.size() != found.size()) return false;
  const auto [ours, theirs] = std::ranges::mismatch(wanted, found);
  if (ours == wanted.end() || !isHexField(*ours) || !isHexField(*theirs)) return false;
  return std::pair(ours->size(), *ours) > std::pair(theirs->size(), *theirs);
}

}  // namespace rackform
