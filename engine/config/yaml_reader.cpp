#include "engine/config/yaml_reader.hpp"

#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/yaml.h>

#include <algorithm>
#include <map>
#include <sstream>
#include <utility>

#include "engine/base/text.hpp"
#include "engine/config/decode.hpp"
#include "engine/config/limits.hpp"
#include "engine/config/yaml_scan.hpp"

namespace rackform::config {
namespace {

constexpr const char* kMisplacedText =
    "unexpected text; check the indentation, and quote a value that starts with a symbol";

/// yaml-cpp's message in plainer words, and without the source text that some of them end in.
std::string explainYamlError(const std::string& message) {
  namespace said = YAML::ErrorMsg;
  if (message == said::END_OF_MAP || message == said::END_OF_SEQ || message == said::BLOCK_ENTRY ||
      message == said::UNKNOWN_TOKEN || message == said::FLOW_END) {
    return kMisplacedText;
  }
  if (message == said::MAP_VALUE) {
    return "unexpected ':'; check the indentation, and quote a value that holds ': '";
  }
  if (message == said::END_OF_MAP_FLOW) return "expected ',' or '}'";
  if (message == said::END_OF_SEQ_FLOW) return "expected ',' or ']'";
  if (message.starts_with(said::UNKNOWN_ANCHOR)) {
    return "this alias has no anchor earlier in its document; quote a value that starts with *";
  }
  return message.substr(0, message.find(':'));
}

bool isStandardTag(const std::string& tag) {
  if (tag.empty() || tag == "?" || tag == "!") return true;
  return std::ranges::any_of(
      std::initializer_list<const char*>{"str", "int", "float", "bool", "seq", "map"},
      [&](const char* name) { return tag == std::string("tag:yaml.org,2002:") + name; });
}

bool isCleanText(std::string text) {
  std::ranges::replace(text, '\n', ' ');
  std::ranges::replace(text, '\t', ' ');
  return printable(text, text.size()) == text;
}

/// Builds one document from the parser's events. Aliases share nodes, so an alias bomb is only
/// ever counted, never built.
class TreeBuilder final : public YAML::EventHandler {
 public:
  TreeBuilder(Place start, std::size_t nodesLeft, Diagnostics& errors)
      : start_(std::move(start)), nodesLeft_(nodesLeft), errors_(errors) {}

  const NodePtr& root() const { return root_; }

  void OnDocumentStart(const YAML::Mark& mark) override {
    if (root_) fail(mark, kMisplacedText);  // The text holds no `---`.
  }
  void OnDocumentEnd() override {}

  void OnNull(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    // An empty value's mark is that of the next token, which may be lines away.
    const bool hasKey = !open_.empty() && open_.back().key;
    spend(mark, 1);
    add({.type = Node::Type::Null, .place = hasKey ? open_.back().key->place : placeOf(mark)},
        anchor);
  }

  void OnScalar(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                const std::string& value) override {
    Node node{.type = Node::Type::Scalar, .place = placeOf(mark), .text = value};
    node.weight += value.size() / kBytesPerNode;
    spend(mark, node.weight);
    if (!checkTag(node, tag)) node.type = Node::Type::Invalid;
    if (!isCleanText(value)) {
      errors_.add(node, "this value holds a control character, or is not UTF-8");
      node.type = Node::Type::Invalid;
    }
    if (!open_.empty() && !open_.back().key) open_.back().merging = tag == "?" && value == "<<";
    add(std::move(node), anchor);
  }

  void OnAlias(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    const auto found = anchors_.find(anchor);
    if (found == anchors_.end()) fail(mark, "this alias refers to a value that contains it");
    spend(mark, found->second->weight);
    if (open_.size() + found->second->depth > kMaxDepth) fail(mark, tooDeepMessage());
    attach(found->second);
  }

  void OnSequenceStart(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                       YAML::EmitterStyle::value /*style*/) override {
    begin(Node::Type::List, mark, tag, anchor);
  }
  void OnMapStart(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                  YAML::EmitterStyle::value /*style*/) override {
    begin(Node::Type::Map, mark, tag, anchor);
  }
  void OnSequenceEnd() override { end(); }
  void OnMapEnd() override { end(); }

 private:
  struct Collection {
    Node node;
    YAML::anchor_t anchor = YAML::NullAnchor;
    NodePtr key;           // Waits for its value.
    bool merging = false;  // That key is `<<`.
    std::vector<NodePtr> merged;
    std::map<std::string, int> keyLines;
  };

  [[noreturn]] static void fail(const YAML::Mark& mark, const std::string& message) {
    throw SyntaxError(mark.line, mark.column, message);
  }

  Place placeOf(const YAML::Mark& mark) const {
    return {start_.file, start_.line + mark.line, mark.column + 1};
  }

  void spend(const YAML::Mark& mark, std::size_t nodes) {
    if (nodes > nodesLeft_) fail(mark, tooLargeMessage());
    nodesLeft_ -= nodes;
  }

  bool checkTag(const Node& node, const std::string& tag) {
    if (isStandardTag(tag)) return true;
    errors_.add(node, "YAML tags are not supported; quote a value that starts with !");
    return false;
  }

  void begin(Node::Type type, const YAML::Mark& mark, const std::string& tag,
             YAML::anchor_t anchor) {
    if (open_.size() == kMaxDepth) fail(mark, tooDeepMessage());
    spend(mark, 1);
    open_.push_back({.node = {.type = type, .place = placeOf(mark), .depth = 1}, .anchor = anchor});
    checkTag(open_.back().node, tag);
  }

  void end() {
    Collection done = std::move(open_.back());
    open_.pop_back();
    // A map's own keys beat merged ones, and an earlier merge beats a later one.
    for (const auto& source : done.merged) {
      if (!source->isMap() && !source->isInvalid()) {
        errors_.add(*source, "'<<' merges a mapping, or a list of mappings");
      }
      for (const auto& entry : source->entries) {
        if (done.keyLines.emplace(entry.key->text, 0).second) done.node.entries.push_back(entry);
      }
    }
    add(std::move(done.node), done.anchor);
  }

  void add(Node node, YAML::anchor_t anchor) {
    const auto shared = std::make_shared<const Node>(std::move(node));
    if (anchor != YAML::NullAnchor) anchors_[anchor] = shared;
    attach(shared);
  }

  void attach(const NodePtr& child) {
    if (open_.empty()) {
      root_ = child;
      return;
    }
    auto& parent = open_.back();
    parent.node.weight += child->weight;
    parent.node.depth = std::max(parent.node.depth, child->depth + 1);
    if (parent.node.isList()) {
      parent.node.items.push_back(child);
    } else if (!parent.key) {
      parent.key = child;
    } else {
      addEntry(parent, {std::exchange(parent.key, nullptr), child});
    }
  }

  void addEntry(Collection& map, const Entry& entry) {
    const Node& key = *entry.key;
    if (std::exchange(map.merging, false)) {
      const auto sources = entry.value->isList() ? entry.value->items : std::vector{entry.value};
      map.merged.insert(map.merged.end(), sources.begin(), sources.end());
    } else if (!key.isScalar()) {
      if (!key.isInvalid()) errors_.add(key, "a key must be text; put it in quotes");
    } else if (const auto [first, fresh] = map.keyLines.emplace(key.text, key.place.line); fresh) {
      map.node.entries.push_back(entry);
    } else {
      errors_.add(key, "duplicate key " + keyInQuotes(key.text) + "; it is also on line " +
                           std::to_string(first->second));
    }
  }

  Place start_;
  std::size_t nodesLeft_;
  Diagnostics& errors_;
  std::vector<Collection> open_;
  std::map<YAML::anchor_t, NodePtr> anchors_;  // Only those that have ended.
  NodePtr root_;
};

NodePtr parseDocument(const Place& start, std::string& text, std::size_t nodesLeft,
                      Diagnostics& errors) {
  const auto refuse = [&](int line, int column, const std::string& message) {
    errors.add({start.file->name, start.line + std::max(line, 0), std::max(column, 0) + 1},
               message);
    return invalidNode(start);
  };
  try {
    scanDocument(text);
    // The mark keeps yaml-cpp from guessing an encoding of its own.
    std::istringstream input("\xEF\xBB\xBF" + text);
    YAML::Parser parser(input);
    TreeBuilder builder(start, nodesLeft, errors);
    while (parser.HandleNextDocument(builder)) {
    }
    return builder.root();
  } catch (const SyntaxError& error) {
    return refuse(error.line, error.column, error.what());
  } catch (const YAML::Exception& error) {
    return refuse(error.mark.line, error.mark.column, explainYamlError(error.msg));
  }
}

}  // namespace

std::vector<YamlDocument> readYaml(const std::shared_ptr<const SourceFile>& file,
                                   std::string_view bytes, std::size_t& nodesLeft,
                                   Diagnostics& errors) {
  std::vector<YamlDocument> documents;
  for (auto& [firstLine, text] : splitDocuments(decodeText(bytes))) {
    if (errors.full()) break;
    auto root = parseDocument({file, firstLine, 1}, text, nodesLeft, errors);
    if (!root || root->isNull()) continue;
    nodesLeft -= std::min(root->weight, nodesLeft);
    documents.push_back({std::move(root), std::move(text)});
  }
  return documents;
}

}  // namespace rackform::config
