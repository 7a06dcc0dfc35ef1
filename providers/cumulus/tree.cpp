#include "providers/cumulus/tree.hpp"

#include <algorithm>
#include <cctype>
#include <ranges>

#include "engine/base/digest.hpp"
#include "engine/base/names.hpp"
#include "engine/base/text.hpp"

namespace rackform::cumulus {
namespace {

bool isNumber(std::string_view text) {
  constexpr std::size_t kMostDigits = 18;
  return !text.empty() && text.size() <= kMostDigits &&
         std::ranges::all_of(text, [](unsigned char c) { return std::isdigit(c) != 0; });
}

void flatten(const json::value& value, const std::string& path, Tree& tree) {
  if (const auto* members = value.if_object()) {
    if (members->empty()) tree[path];
    for (const auto& member : *members) {
      flatten(member.value(), path + ' ' + std::string(member.key()), tree);
    }
  } else if (value.is_bool()) {
    tree[path] = value.as_bool() ? "on" : "off";
  } else if (!value.is_null()) {
    tree[path] = value.is_string() ? JsonView(value).text() : json::serialize(value);
  }
}

json::value& placeFor(json::value& root, const std::string& path) {
  json::value* place = &root;
  for (const auto& word : split(path, ' ')) {
    place = &(place->is_object() ? place->as_object() : place->emplace_object())[word];
  }
  return *place;
}

/// Quoted unless YAML is sure to read it as this text.
std::string yamlWord(const std::string& text) {
  static const std::set<std::string> kSpecial{"y",    "n",     "yes", "no", "true",
                                              "null", "false", "on",  "off"};
  const auto plain = [](unsigned char c) {
    return std::isalnum(c) != 0 || c == '-' || c == '_' || c == '.' || c == '/';
  };
  const bool word = std::isalpha(static_cast<unsigned char>(text.front())) != 0;
  const bool address = std::ranges::count(text, '.') == 3;
  if ((word || address) && std::ranges::all_of(text, plain) && !kSpecial.contains(lowercase(text)))
    return text;
  return json::serialize(json::string(text));
}

void writeYaml(const json::object& members, const std::string& indent, std::string& yaml) {
  std::vector<std::string> keys;
  for (const auto& member : members) keys.emplace_back(member.key());
  std::ranges::sort(keys, naturalLess);
  for (const auto& key : keys) {
    const json::value& value = members.at(key);
    yaml += indent + yamlWord(key) + ':';
    if (value.is_object() && !value.as_object().empty()) {
      yaml += '\n';
      writeYaml(value.as_object(), indent + "  ", yaml);
    } else {
      yaml += ' ' + (value.is_string() ? yamlWord(JsonView(value).text()) : json::serialize(value));
      yaml += '\n';
    }
  }
}

/// The leaves strictly below a path. '!' is the character after the space.
auto leavesBelow(const Tree& tree, const std::string& path) {
  return std::ranges::subrange(tree.lower_bound(path + ' '), tree.lower_bound(path + '!'));
}

}  // namespace

Tree treeFrom(JsonView config) {
  Tree tree;
  for (const auto& member : config.members()) {
    if (member.key() != "header") flatten(member.value(), member.key(), tree);
  }
  return tree;
}

json::object jsonOf(const Tree& tree) {
  json::value root = json::object();
  for (const auto& [path, value] : tree) {
    json::value& place = placeFor(root, path);
    if (value.empty()) {
      place.emplace_object();
    } else if (isNumber(value)) {
      place = std::stoll(value);
    } else {
      place = value;
    }
  }
  return std::move(root.as_object());
}

std::string startupYaml(const Tree& tree) {
  std::string yaml = "- set:\n";
  writeYaml(jsonOf(tree), "    ", yaml);
  return yaml;
}

bool has(const Tree& tree, const std::string& path) {
  return tree.contains(path) || !leavesBelow(tree, path).empty();
}

std::string leafAt(const Tree& tree, const std::string& path) {
  const auto found = tree.find(path);
  return found == tree.end() ? "" : found->second;
}

std::set<std::string> childrenOf(const Tree& tree, const std::string& path) {
  std::set<std::string> names;
  const auto start = path.size() + 1;
  for (const auto& [below, value] : leavesBelow(tree, path)) {
    names.insert(below.substr(start, below.find(' ', start) - start));
  }
  return names;
}

std::string digestOf(const Tree& tree) {
  Sha256 digest;
  for (const auto& [path, value] : tree) digest.add(path + '\0' + value + '\0');
  return digest.finish().substr(0, 16);
}

json::object nullsAt(const std::set<std::string>& paths) {
  json::value root = json::object();
  // Backwards, so that a path takes the place of those below it.
  for (const auto& path : std::views::reverse(paths)) placeFor(root, path) = nullptr;
  return std::move(root.as_object());
}

Tree edited(Tree tree, const Edit& edit) {
  for (const auto& path : edit.unset) {
    tree.erase(path);
    const auto below = leavesBelow(tree, path);
    tree.erase(below.begin(), below.end());
  }
  for (const auto& [path, value] : edit.set) tree[path] = value;
  return tree;
}

std::string digestOf(const Edit& edit, const Tree& before) {
  Tree touched;
  for (const auto& [path, value] : edit.set) touched[path] = leafAt(before, path) + '>' + value;
  for (const auto& path : edit.unset) {
    touched['-' + path] = leafAt(before, path);
    for (const auto& [below, value] : leavesBelow(before, path)) touched['-' + below] = value;
  }
  return digestOf(touched);
}

}  // namespace rackform::cumulus
