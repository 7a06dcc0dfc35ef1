#include "engine/config/schema.hpp"

#include <algorithm>
#include <charconv>
#include <map>
#include <regex>
#include <set>
#include <stdexcept>

#include "engine/base/embedded.hpp"
#include "engine/base/json.hpp"
#include "engine/base/names.hpp"
#include "engine/base/text.hpp"

namespace rackform::config {
namespace {

/// The parsed schemas, with every `$ref` resolved and every pattern compiled.
class SchemaLibrary {
 public:
  static const SchemaLibrary& builtIn() {
    static const SchemaLibrary library;
    return library;
  }

  JsonView root() const { return files_.at("rackform.json"); }

  JsonView resolve(JsonView schema) const {
    const auto found = references_.find(schema.value());
    return found == references_.end() ? schema : resolve(*found->second);
  }

  bool matches(std::string_view pattern, const std::string& text) const {
    constexpr std::size_t kLongestMatch = 512;  // std::regex recurses once for each character.
    return text.size() <= kLongestMatch && std::regex_search(text, patterns_.at(pattern));
  }

 private:
  SchemaLibrary() {
    for (const auto& file : embeddedFiles()) {
      if (!file.path.ends_with(".json")) continue;
      files_.emplace(file.path.substr(file.path.find('/') + 1), json::parse(file.text));
    }
    for (const auto& file : files_) index(file.second, file.second);
  }

  void index(JsonView schema, const json::value& file) {
    if (const auto target = schema["$ref"].view(); !target.empty()) {
      const auto name = target.substr(0, target.find('#'));
      const auto pointer = target.substr(std::min(name.size() + 1, target.size()));
      references_[schema.value()] = &(name.empty() ? file : files_.at(name)).at_pointer(pointer);
    }
    const auto compile = [&](std::string_view pattern) {
      if (!pattern.empty()) patterns_.try_emplace(pattern, pattern.begin(), pattern.end());
    };
    compile(schema["pattern"].view());
    for (const auto& member : schema["patternProperties"].members()) compile(member.key());
    for (const auto& member : schema.members()) index(member.value(), file);
    for (const auto& item : schema.items()) index(item, file);
  }

  std::map<std::string_view, json::value> files_;
  std::map<const json::value*, const json::value*> references_;
  std::map<std::string_view, std::regex> patterns_;
};

/// A keyword that is one string or a list of them.
std::vector<std::string> wordsOf(JsonView keyword) {
  return keyword.view().empty() ? keyword.texts() : std::vector{keyword.text()};
}

std::vector<std::string> allowedWords(JsonView schema) {
  return wordsOf(schema["const"].exists() ? schema["const"] : schema["enum"]);
}

std::vector<std::string> propertyNames(JsonView schema) {
  std::vector<std::string> names;
  for (const auto& member : schema["properties"].members()) {
    if (!JsonView(member.value())["not"].exists()) names.emplace_back(member.key());
  }
  return names;
}

bool isWithin(std::int64_t value, JsonView least, JsonView most) {
  return value >= least.integer().value_or(value) && value <= most.integer().value_or(value);
}

bool hasType(const Node& node, JsonView schema, std::string_view type) {
  if (type == "null") return node.isNull();
  if (type == "object") return node.isMap();
  if (type == "array") return node.isList();
  if (!node.isScalar()) return false;
  if (type == "boolean") return lowercase(node.text) == "true" || lowercase(node.text) == "false";
  if (type != "integer") return type == "string";
  std::int64_t value = 0;
  const char* end = node.text.data() + node.text.size();
  const auto parsed = std::from_chars(node.text.data(), end, value);
  return parsed.ec == std::errc() && parsed.ptr == end &&
         isWithin(value, schema["minimum"], schema["maximum"]);
}

bool fitsType(const Node& node, JsonView schema) {
  const auto types = wordsOf(schema["type"]);
  return types.empty() ||
         std::ranges::any_of(types, [&](const auto& type) { return hasType(node, schema, type); });
}

bool fitsEnum(const Node& node, JsonView schema) {
  const auto words = allowedWords(schema);
  if (words.empty()) return true;
  if (node.isNull()) return std::ranges::any_of(schema["enum"].items(), &json::value::is_null);
  return node.isScalar() && std::ranges::find(words, node.text) != words.end();
}

/// What completes "x must be ...".
std::string expectation(JsonView schema) {
  if (schema["title"].exists()) return schema["title"].text();
  auto words = allowedWords(schema);
  if (!words.empty()) return alternatives(words);
  const auto types = wordsOf(schema["type"]);
  for (const auto& type : types) {
    if (type == "object") words.emplace_back("a mapping");
    if (type == "array") words.emplace_back("a list");
    if (type == "string") words.emplace_back("a single value");
    if (type == "boolean" && types.size() == 1) words.emplace_back("true or false");
    if (type == "integer") {
      words.push_back("a whole number from " +
                      std::to_string(schema["minimum"].integer().value_or(0)) + " to " +
                      std::to_string(schema["maximum"].integer().value_or(INT64_MAX)));
    }
  }
  return alternatives(words);
}

/// The rules on which of a map's keys go together.
bool fitsKeyRules(const Node& map, JsonView schema) {
  const auto hasAll = [&](JsonView keys) {
    return std::ranges::all_of(keys.texts(), [&](const auto& key) { return map.find(key); });
  };
  for (const auto& rule : schema["dependencies"].members()) {
    if (map.find(rule.key()) != nullptr && !hasAll(rule.value())) return false;
  }
  const auto& choices = schema["oneOf"].items();
  const auto chosen =
      std::ranges::count_if(choices, [&](JsonView choice) { return hasAll(choice["required"]); });
  return (choices.empty() || chosen == 1) &&
         isWithin(std::ssize(map.entries), schema["minProperties"], schema["maxProperties"]);
}

class SchemaChecker {
 public:
  SchemaChecker(Diagnostics& errors, std::vector<std::filesystem::path>& referredFiles)
      : errors_(errors), referredFiles_(referredFiles) {}

  /// `subject` names the value in messages, without its path, so that a mistake under an anchor
  /// reads the same from every alias and is reported once.
  NodePtr check(NodePtr node, JsonView schema, const std::string& subject) {
    schema = library_.resolve(schema);
    for (const auto& part : schema["allOf"].items()) node = check(node, part, subject);
    if (node->isInvalid()) return node;
    if (const auto& branches = schema["anyOf"].items(); !branches.empty()) {
      const auto* fitting = std::ranges::find_if(
          branches, [&](JsonView branch) { return fitsType(*node, library_.resolve(branch)); });
      return check(node, fitting != branches.end() ? *fitting : branches.front(), subject);
    }
    if (schema["writeOnly"].boolean().value_or(false)) return checkSecret(node, schema, subject);
    return checkValue(node, schema, subject);
  }

 private:
  NodePtr refuse(const Node& node, std::string message) {
    errors_.add(node, std::move(message));
    return invalidNode(node.place);
  }

  NodePtr refuseAsUnexpected(const Node& node, JsonView schema, const std::string& subject) {
    return refuse(node, subject + " must be " + expectation(schema));
  }

  NodePtr checkValue(const NodePtr& node, JsonView schema, const std::string& subject) {
    if (!fitsType(*node, schema) || !fitsEnum(*node, schema)) {
      return refuseAsUnexpected(*node, schema, subject);
    }
    if (node->isScalar()) return checkScalar(node, schema, subject);
    if (node->isList()) return checkList(node, schema, subject);
    return node->isMap() ? checkMap(node, schema, subject) : node;
  }

  /// Even a key may be the secret here, so every mistake gets the same words.
  NodePtr checkSecret(const NodePtr& node, JsonView schema, const std::string& subject) {
    Diagnostics unspoken;
    auto checked = SchemaChecker(unspoken, referredFiles_).checkValue(node, schema, subject);
    return unspoken.empty() ? checked : refuseAsUnexpected(*node, schema, subject);
  }

  NodePtr checkScalar(const NodePtr& node, JsonView schema, const std::string& subject) {
    const auto pattern = schema["pattern"].view();
    if (!pattern.empty() && !library_.matches(pattern, node->text)) {
      return refuseAsUnexpected(*node, schema, subject);
    }
    if (!isWithin(std::ssize(node->text), schema["minLength"], schema["maxLength"])) {
      return refuse(*node, subject + (node->text.empty() ? " is empty" : " is too long"));
    }
    if (schema["format"].view() == "file-path") referredFiles_.push_back(node->path());
    return node;
  }

  NodePtr checkList(const NodePtr& node, JsonView schema, const std::string& subject) {
    if (!isWithin(std::ssize(node->items), schema["minItems"], {})) {
      return refuse(*node, subject + " is empty");
    }
    const bool unique = schema["uniqueItems"].boolean().value_or(false);
    const std::string itemSubject = "each item of " + subject;
    Node checked = *node;
    std::set<std::string> seen;
    for (auto& item : checked.items) {
      item = check(item, schema["items"], itemSubject);
      if (unique && item->isScalar() && !seen.insert(item->text).second) {
        item = refuse(*item, subject + " lists this twice");
      }
    }
    return std::make_shared<const Node>(std::move(checked));
  }

  NodePtr checkMap(const NodePtr& node, JsonView schema, const std::string& subject) {
    Node checked{.type = Node::Type::Map, .place = node->place, .weight = node->weight};
    bool afterBadValue = false;
    bool hasRefusedKey = false;
    for (const auto& entry : node->entries) {
      const JsonView rule = ruleFor(entry.key->text, schema);
      if (rule["not"].exists()) {
        errors_.add(*entry.key, rule["errorMessage"].text());
        hasRefusedKey = true;
      } else if (rule.boolean().value_or(true)) {
        if (check(entry.key, schema["propertyNames"], "this key")->isInvalid()) continue;
        auto value =
            rule.exists() ? check(entry.value, rule, keyInQuotes(entry.key->text)) : entry.value;
        afterBadValue = value->isInvalid();
        checked.entries.push_back({entry.key, std::move(value)});
      } else if (!afterBadValue || !entry.value->isNull()) {
        // What is left out here is the rest of a value with a comma in it: {password: ab,cd}.
        refuseKey(*entry.key, *node, schema, checked);
      }
    }
    for (const auto& key : schema["required"].texts()) {
      if (checked.find(key) != nullptr) continue;
      if (!hasRefusedKey) errors_.add(*node, subject + " needs " + inQuotes(key));
      addInvalid(checked, key);
    }
    if (!fitsKeyRules(checked, schema)) {
      if (node->entries.empty()) return refuse(*node, subject + " is empty");
      // If keys were dropped, they have had their errors.
      if (checked.entries.size() < node->entries.size()) return invalidNode(node->place);
      return refuseAsUnexpected(*node, schema, subject);
    }
    return std::make_shared<const Node>(std::move(checked));
  }

  JsonView ruleFor(const std::string& key, JsonView schema) const {
    if (schema["properties"][key].exists()) return schema["properties"][key];
    for (const auto& rule : schema["patternProperties"].members()) {
      if (library_.matches(rule.key(), key)) return rule.value();
    }
    return schema["additionalProperties"];
  }

  /// The key that was meant counts as given, so that its absence is not a second error.
  void refuseKey(const Node& key, const Node& map, JsonView schema, Node& checked) {
    if (errors_.full()) return;
    const auto known = propertyNames(schema);
    const auto word = key.text.substr(0, key.text.find_first_of(":= "));
    errors_.add(key, "unknown key " + keyInQuotes(key.text) + suggestion(word, known));
    const auto meant = nearest(word, known);
    if (meant && map.find(*meant) == nullptr && checked.find(*meant) == nullptr) {
      addInvalid(checked, *meant);
    }
  }

  static void addInvalid(Node& map, const std::string& key) {
    Node name{.type = Node::Type::Scalar, .place = map.place, .text = key};
    map.entries.push_back({std::make_shared<const Node>(std::move(name)), invalidNode(map.place)});
  }

  const SchemaLibrary& library_ = SchemaLibrary::builtIn();
  Diagnostics& errors_;
  std::vector<std::filesystem::path>& referredFiles_;
};

}  // namespace

std::vector<std::string> knownKinds() {
  return SchemaLibrary::builtIn().root()["properties"]["kind"]["enum"].texts();
}

NodePtr checkDocument(const NodePtr& root, const std::string& kind, Diagnostics& errors,
                      std::vector<std::filesystem::path>& referredFiles) {
  for (const JsonView choice : SchemaLibrary::builtIn().root()["allOf"].items()) {
    if (choice["if"]["properties"]["kind"]["const"].view() == kind) {
      return SchemaChecker(errors, referredFiles).check(root, choice["then"], "a " + kind);
    }
  }
  throw std::logic_error("no schema for the kind " + kind);
}

}  // namespace rackform::config
