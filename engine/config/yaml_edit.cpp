#include "engine/config/yaml_edit.hpp"

#include <algorithm>
#include <map>
#include <ranges>
#include <span>

#include "engine/base/text.hpp"
#include "engine/config/limits.hpp"
#include "engine/config/yaml_reader.hpp"
#include "engine/config/yaml_scan.hpp"

namespace rackform::config {
namespace {

using KeyPath = std::vector<std::string>;

[[noreturn]] void refuseEdit() {
  throw Error(
      "it cannot be changed in place; write its values out plainly, with no anchors, tags or "
      "folded text");
}

NodePtr parseEdited(const std::string& text) {
  Diagnostics errors;
  std::size_t nodesLeft = kMaxNodes;
  auto documents = readYaml(std::make_shared<const SourceFile>(), text, nodesLeft, errors);
  if (!errors.empty() || documents.size() != 1) refuseEdit();
  return documents.front().root;
}

std::vector<std::size_t> lineStartsOf(const std::string& text) {
  std::vector<std::size_t> starts{0};
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (text[at] == '\n') starts.push_back(at + 1);
  }
  return starts;
}

struct Splice {
  std::size_t begin = 0;
  std::size_t end = 0;
  std::string text;
  const Node* map = nullptr;  // Whose entries it changes.
  std::string addedKey;       // Set if others may be added at the same place.

  bool goesWith(const Splice& other) const {
    if (map != other.map) return end < other.begin || other.end < begin;
    return !addedKey.empty() && !other.addedKey.empty() && addedKey != other.addedKey;
  }
};

/// Finds where nodes lie in the text of one document.
class Layout {
 public:
  explicit Layout(const std::string& text)
      : text_(text), lines_(lineStartsOf(text)), root_(parseEdited(text)) {}

  /// Nothing if there is nothing to do.
  std::optional<Splice> spliceFor(const YamlEdit& edit) const {
    const Node* map = root_.get();
    for (std::span<const std::string> rest = edit.path;; rest = rest.subspan(1)) {
      if (!map->isMap()) refuseEdit();
      const Entry* entry = map->find(rest.front());
      if (entry == nullptr) {
        return edit.value ? std::optional(addition(*map, rest, *edit.value)) : std::nullopt;
      }
      if (rest.size() == 1) {
        return edit.value ? replacement(*map, *entry, *edit.value) : removal(*map, *entry);
      }
      map = entry->value.get();
    }
  }

 private:
  std::size_t startOf(const Node& node) const {
    return lines_.at(static_cast<std::size_t>(node.place.line - 1)) +
           static_cast<std::size_t>(node.place.column - 1);
  }

  bool isFlow(const Node& node) const {
    return text_.at(startOf(node)) == '{' || text_.at(startOf(node)) == '[';
  }

  /// Past spaces, line ends and comments.
  std::size_t nextToken(std::size_t at) const {
    while ((at = text_.find_first_not_of(" \t\n", at)) != std::string::npos && text_[at] == '#') {
      at = text_.find('\n', at);
    }
    return std::min(at, text_.size());
  }

  std::size_t endOfScalar(const Node& node) const {
    std::size_t at = startOf(node);
    const char quote = text_.at(at);
    if (quote != '"' && quote != '\'') {
      if (text_.compare(at, node.text.size(), node.text) != 0) refuseEdit();
      return at + node.text.size();
    }
    for (++at; at < text_.size(); ++at) {
      if (quote == '"' ? text_[at] == '\\' : text_.compare(at, 2, "''") == 0) {
        ++at;
      } else if (text_[at] == quote) {
        return at + 1;
      }
    }
    refuseEdit();
  }

  /// A null has no place of its own, and may have no text.
  std::size_t endOf(const Entry& entry) const {
    if (!entry.value->isNull()) return endOf(*entry.value);
    const auto afterColon = nextToken(endOfScalar(*entry.key)) + 1;
    const auto at = text_.find_first_not_of(' ', afterColon);
    if (at == std::string::npos) refuseEdit();
    if (text_[at] == '~') return at + 1;
    return lowercase(text_.substr(at, 4)) == "null" ? at + 4 : afterColon;
  }

  std::size_t endOfContent(const Node& node) const {
    if (!node.entries.empty()) return endOf(node.entries.back());
    return node.items.empty() ? startOf(node) + 1 : endOf(*node.items.back());
  }

  std::size_t endOf(const Node& node) const {
    if (node.isScalar()) return endOfScalar(node);
    if (!isFlow(node)) return endOfContent(node);
    const auto at = nextToken(endOfContent(node));
    return (text_[at] == ',' ? nextToken(at + 1) : at) + 1;
  }

  Splice addition(const Node& map, std::span<const std::string> path,
                  const std::string& value) const {
    Splice splice{.map = &map, .addedKey = map.entries.empty() ? "" : path.front()};
    if (isFlow(map)) {
      splice.begin = endOfContent(map);
      splice.text = (map.entries.empty() ? "" : ", ") + joined({path.begin(), path.end()}, ": {") +
                    ": " + value + std::string(path.size() - 1, '}');
    } else {
      if (map.entries.empty()) refuseEdit();  // An anchor or a tag stands before its braces.
      splice.begin = text_.find('\n', endOfContent(map));
      std::string indent(static_cast<std::size_t>(map.entries.front().key->place.column - 1), ' ');
      for (const auto& key : path) {
        splice.text += "\n" + indent + key + ":";
        indent += "  ";
      }
      splice.text += " " + value;
    }
    splice.end = splice.begin;
    return splice;
  }

  Splice replacement(const Node& map, const Entry& entry, const std::string& value) const {
    if (entry.value->isScalar()) return {startOf(*entry.value), endOf(entry), value, &map};
    return {endOfScalar(*entry.key), endOf(entry), ": " + value, &map};
  }

  Splice removal(const Node& map, const Entry& entry) const {
    Splice splice{startOf(*entry.key), endOf(entry), "", &map};
    const auto after = text_.find_first_not_of(' ', splice.end);
    if (after == std::string::npos) refuseEdit();
    if (isFlow(map)) {
      const auto before = text_.find_last_not_of(' ', splice.begin - 1);
      if (text_[after] == ',') {
        splice.end = text_.find_first_not_of(' ', after + 1);
        if (text_[splice.end] == '#') --splice.end;
      } else if (text_[before] == ',') {
        splice.begin = before;
      }
    } else if (map.entries.size() == 1) {
      splice.text = "{}";
    } else if (text_[after] == '\n') {
      splice.begin = text_.rfind('\n', splice.begin);
      splice.end = after;
    } else {
      splice.end = after;  // Its comment stays.
    }
    return splice;
  }

  const std::string& text_;
  std::vector<std::size_t> lines_;
  NodePtr root_;
};

/// Makes the edits that do not touch each other, and returns the rest.
std::vector<YamlEdit> editOnce(std::string& text, const std::vector<YamlEdit>& edits) {
  const Layout layout(text);
  std::vector<Splice> splices;
  std::vector<YamlEdit> later;
  for (const auto& edit : edits) {
    auto splice = layout.spliceFor(edit);
    if (!splice) continue;
    if (splice->begin > splice->end || splice->end > text.size()) refuseEdit();
    if (std::ranges::all_of(splices,
                            [&](const Splice& other) { return splice->goesWith(other); })) {
      splices.push_back(std::move(*splice));
    } else {
      later.push_back(edit);
    }
  }
  std::ranges::stable_sort(splices, {}, &Splice::begin);
  for (const Splice& splice : splices | std::views::reverse) {
    text.replace(splice.begin, splice.end - splice.begin, splice.text);
  }
  return later;
}

using Leaves = std::map<KeyPath, std::string>;

void collectLeaves(const Node& node, KeyPath& path, Leaves& leaves) {
  if (node.isScalar() || node.isNull()) leaves[path] = node.isNull() ? "~" : "=" + node.text;
  const auto descend = [&](std::string key, const Node& child) {
    path.push_back(std::move(key));
    collectLeaves(child, path, leaves);
    path.pop_back();
  };
  for (const auto& entry : node.entries) descend(entry.key->text, *entry.value);
  for (std::size_t at = 0; at < node.items.size(); ++at)
    descend(std::to_string(at), *node.items[at]);
}

void addLeaves(const std::string& text, KeyPath path, Leaves& leaves) {
  collectLeaves(*parseEdited(text), path, leaves);
}

void checkEdited(const std::string& before, const std::string& after,
                 const std::vector<YamlEdit>& edits) {
  Leaves expected;
  addLeaves(before, {}, expected);
  for (const auto& [path, value] : edits) {
    auto leaf = expected.lower_bound(path);
    while (leaf != expected.end() && std::ranges::mismatch(path, leaf->first).in1 == path.end()) {
      leaf = expected.erase(leaf);
    }
    if (value) addLeaves(*value, path, expected);
  }
  Leaves found;
  addLeaves(after, {}, found);
  if (found != expected) refuseEdit();
}

}  // namespace

std::string editYaml(const std::string& text, int line, const std::vector<YamlEdit>& edits) {
  const auto starts = lineStartsOf(text);
  for (const auto& document : splitDocuments(text)) {
    const auto first = static_cast<std::size_t>(document.firstLine - 1);
    const auto count = static_cast<std::size_t>(std::ranges::count(document.text, '\n'));
    if (line < document.firstLine || static_cast<std::size_t>(line) > first + count) continue;
    const auto begin = starts.at(first);
    const auto before = text.substr(begin, starts.at(first + count) - begin);
    auto after = before;
    for (auto left = edits; !left.empty();) left = editOnce(after, left);
    checkEdited(before, after, edits);
    return text.substr(0, begin) + after + text.substr(begin + before.size());
  }
  refuseEdit();
}

std::string yamlQuoted(std::string_view text) {
  std::string quoted = "\"";
  for (const char c : text) {
    if (c == '"' || c == '\\') quoted += '\\';
    quoted += c;
  }
  return quoted + '"';
}

}  // namespace rackform::config
