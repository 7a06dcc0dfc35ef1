#include "engine/config/node.hpp"

#include <algorithm>

namespace rackform::config {

const Entry* Node::find(std::string_view key) const {
  for (const auto& entry : entries) {
    if (entry.key->text == key) return &entry;
  }
  return nullptr;
}

const Node& Node::operator[](std::string_view key) const {
  static const Node absent;
  if (isInvalid()) return *this;
  const auto* entry = find(key);
  return entry != nullptr ? *entry->value : absent;
}

std::filesystem::path Node::path() const {
  return (place.file->location.parent_path() / text).lexically_normal();
}

NodePtr invalidNode(const Place& place) {
  return std::make_shared<const Node>(Node{.type = Node::Type::Invalid, .place = place});
}

bool sameValue(const Node& left, const Node& right) {
  if (&left == &right || left.isInvalid() || right.isInvalid()) return true;
  const auto sameItem = [](const NodePtr& a, const NodePtr& b) { return sameValue(*a, *b); };
  const auto inRight = [&](const Entry& entry) {
    return sameValue(*entry.value, right[entry.key->text]);
  };
  return left.type == right.type && left.text == right.text &&
         std::ranges::equal(left.items, right.items, sameItem) &&
         left.entries.size() == right.entries.size() && std::ranges::all_of(left.entries, inRight);
}

}  // namespace rackform::config
