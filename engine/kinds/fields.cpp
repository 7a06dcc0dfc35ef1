#include "engine/kinds/fields.hpp"

#include <array>

namespace rackform::kinds {
namespace {

constexpr std::array kSections{Fields::kLabels, Fields::kBios, Fields::kAccounts};

/// The section that `path` is, or is in; empty if none.
std::string_view sectionOf(std::string_view path) {
  for (const auto section : kSections) {
    if (path.starts_with(section)) return section;
  }
  return {};
}

/// The part of the map that holds a section's members: '/' is the character after '.'.
auto membersOf(auto& entries, std::string_view section) {
  return std::pair(entries.lower_bound(std::string(section) + '.'),
                   entries.lower_bound(std::string(section) + '/'));
}

}  // namespace

void Fields::set(std::string_view path, const Entry* entry) {
  if (entry != nullptr) entries_[std::string(path)] = entry;
}

void Fields::setOwned(std::string_view path, Entry entry) {
  set(path, owned_.emplace_back(std::make_shared<const Entry>(std::move(entry))).get());
}

void Fields::setSection(std::string_view path, const Entry* entry) {
  if (entry == nullptr) return;
  if (entry->value->isNull()) set(path, entry);
  for (const auto& member : entry->value->entries) {
    set(std::string(path) + "." + member.key->text, &member);
  }
}

const Entry* Fields::find(std::string_view path) const {
  const auto found = entries_.find(path);
  return found != entries_.end() ? found->second : nullptr;
}

const Node& Fields::operator[](std::string_view path) const {
  static const Node absent;
  const auto* entry = find(path);
  return entry != nullptr ? *entry->value : absent;
}

std::vector<const Entry*> Fields::section(std::string_view path) const {
  std::vector<const Entry*> members;
  for (auto [member, end] = membersOf(entries_, path); member != end; ++member) {
    if (!member->second->value->isNull()) members.push_back(member->second);
  }
  return members;
}

std::size_t Fields::weight() const {
  std::size_t total = 0;
  for (const auto& [path, entry] : entries_) {
    if (path == kGroup || path == "bmc" || path == "host") continue;
    total += entry->key->weight - 1 + entry->value->weight;
  }
  return total;
}

Fields Fields::under(const Fields& upper) const {
  Fields merged = *this;
  merged.owned_.insert(merged.owned_.end(), upper.owned_.begin(), upper.owned_.end());
  for (const auto& [path, entry] : upper.entries_) {
    if (sectionOf(path) == path) {
      const auto [first, end] = membersOf(merged.entries_, path);
      merged.entries_.erase(first, end);
    }
    merged.entries_[path] = entry;
  }
  return merged;
}

void Fields::slideUnder(const Fields& lower, const Fields& defaults) {
  for (const auto& [path, entry] : lower.entries_) {
    auto& own = entries_[path];
    if (own == nullptr || own == defaults.find(path)) own = entry;
  }
}

const Entry* Fields::contradiction(const std::string& path, const Entry& entry) const {
  if (const auto* known = find(path)) {
    const bool agree = path == kGroup ? known->value->isNull() == entry.value->isNull()
                                      : sameValue(*known->value, *entry.value);
    return agree ? nullptr : known;
  }
  const auto within = sectionOf(path);
  if (within == path) {
    const auto members = section(path);
    return members.empty() ? nullptr : members.front();
  }
  return within.empty() || entry.value->isNull() ? nullptr : find(within);
}

void Fields::combine(const Fields& peer, const std::string& target, config::Diagnostics& errors) {
  for (const auto& [path, entry] : peer.entries_) {
    if (const auto* other = contradiction(path, *entry)) {
      errors.addOnce(*entry->key, "two overrides set " +
                                      config::inQuotes(path == kGroup ? entry->key->text : path) +
                                      " of " + target + " differently; the other is on line " +
                                      std::to_string(other->key->place.line));
    }
  }
  entries_.insert(peer.entries_.begin(), peer.entries_.end());
}

}  // namespace rackform::kinds
