#include "engine/config/yaml_reader.hpp"

#include <doctest/doctest.h>

#include <algorithm>
#include <random>

#include "engine/base/text.hpp"
#include "engine/config/limits.hpp"

namespace rackform::config {
namespace {

std::string flowText(const Node& node) {
  std::vector<std::string> parts;
  parts.reserve(node.items.size() + node.entries.size());
  for (const auto& item : node.items) parts.push_back(flowText(*item));
  for (const auto& [key, value] : node.entries) parts.push_back(key->text + "=" + flowText(*value));
  if (node.isList()) return "[" + joined(parts, " ") + "]";
  if (node.isMap()) return "{" + joined(parts, " ") + "}";
  return node.isScalar() ? node.text : "~";
}

struct Reading {
  std::vector<YamlDocument> documents;
  std::vector<Diagnostic> errors;
};

Reading readBytes(std::string_view bytes) {
  Diagnostics errors;
  std::size_t nodesLeft = kMaxNodes;
  auto documents =
      readYaml(std::make_shared<SourceFile>(SourceFile{"f"}), bytes, nodesLeft, errors);
  return {std::move(documents), errors.list()};
}

/// The errors if there are any, and else the documents.
std::string outcomeOf(std::string_view bytes) {
  const auto [documents, errors] = readBytes(bytes);
  if (!errors.empty()) return InvalidInput(errors).what();
  std::string text;
  for (const auto& document : documents) text += flowText(*document.root);
  return text;
}

template <typename Unit>
std::string unitsAsBytes(std::basic_string_view<Unit> units, bool bigEndian) {
  std::string bytes;
  for (const std::uint32_t unit : units) {
    for (std::size_t at = 0; at < sizeof(Unit); ++at) {
      bytes += static_cast<char>(unit >> (8 * (bigEndian ? sizeof(Unit) - 1 - at : at)));
    }
  }
  return bytes;
}

TEST_CASE("scalars stay the text that was typed") {
  CHECK(outcomeOf("[1.10, On, 010, 0x1f, 'null', null, !!str 5]") == "[1.10 On 010 0x1f null ~ 5]");
}

TEST_CASE("a map's own keys beat merged ones, and the first merge beats the second") {
  CHECK(outcomeOf("- &a {x: 1, y: 1}\n- &b {y: 2, z: 2}\n- {<<: [*a, *b], x: 3}\n") ==
        "[{x=1 y=1} {y=2 z=2} {x=3 y=1 z=2}]");
  CHECK(outcomeOf("'<<': {x: 1}") == "{<<={x=1}}");
}

TEST_CASE("encodings, line ends and empty documents read like the clean file") {
  const std::string clean = "{a=é𝄞 b=2}";
  CHECK(outcomeOf("\xEF\xBB\xBF"
                  "a: é𝄞\r\nb: 2\r\n") == clean);
  CHECK(outcomeOf("a: é𝄞\rb: 2") == clean);
  CHECK(outcomeOf("%YAML 1.2\n---\n# none\n--- # one\na: é𝄞\n\t\nb: 2\n...\n---\n~\n") == clean);
  CHECK(outcomeOf("a: é𝄞 # caf\xe9\nb: 2") == clean);
  for (const bool bigEndian : {false, true}) {
    CHECK(outcomeOf(unitsAsBytes<char16_t>(u"\uFEFFa: é𝄞\r\nb: 2", bigEndian)) == clean);
    CHECK(outcomeOf(unitsAsBytes<char16_t>(u"a: é𝄞\nb: 2", bigEndian)) == clean);
    CHECK(outcomeOf(unitsAsBytes<char32_t>(U"\uFEFFa: é𝄞\nb: 2", bigEndian)) == clean);
  }
}

TEST_CASE("quotes, brackets and tabs inside scalars and comments are no mistake") {
  CHECK(outcomeOf("a: it's [x\nb: 5\" # don't\n") == "{a=it's [x b=5\"}");
  CHECK(outcomeOf("a: |\n  \"x\n  \ty\nb: 1\n") == "{a=\"x\n\ty\n b=1}");
  CHECK(outcomeOf("a: x\n  \"y\nb:\t1\n") == "{a=x \"y b=1}");
  CHECK(outcomeOf("- a: 'x''s\n\n    y'\n- \"\\\"\n  z\"\n") == "[{a=x's\ny} \" z]");
  CHECK(outcomeOf("{\n\t\"a\":[\n\t\t1\n\t]\n}") == "{a=[1]}");
  CHECK(outcomeOf("a: [\n  1,\n  2\n]\n") == "{a=[1 2]}");
}

TEST_CASE("a no-break space is named, unless it is in quotes") {
  CHECK(outcomeOf("a:\u00A0x") ==
        "f:1:3: this is a no-break space; type a plain one, or quote the value");
  CHECK(outcomeOf("a: 'x\u00A0'") == "{a=x\u00A0}");
}

TEST_CASE("a mistake in one document hides none in the next") {
  CHECK(outcomeOf("a: \"x\nb: \"y\"\n---\nc: 1\nc: 2\n---\nd:\n\te: 1\n") ==
        "f:1:4: this quote is not closed\n"
        "f:5:1: duplicate key 'c'; it is also on line 4\n"
        "f:8:1: a tab indents this line; YAML needs spaces");
}

TEST_CASE("what would never end, or fill the memory, is refused") {
  CHECK(outcomeOf(",").starts_with("f:1:1: unexpected text"));
  CHECK(outcomeOf("&a [*a]") == "f:1:5: this alias refers to a value that contains it");
  CHECK(outcomeOf(std::string(100'000, '[')) ==
        "f:1:65: values are nested more than 64 levels deep");

  std::string dashes;
  std::string bomb = "- &0 [x]\n";
  std::string chain = bomb;
  for (int level = 0; level < 70; ++level) {
    const auto alias = "*" + std::to_string(level);
    const auto anchor = "- &" + std::to_string(level + 1);
    dashes += "- ";
    bomb += joined({anchor, " [", alias, ", ", alias, "]\n"}, "");
    chain += joined({anchor, " [", alias, "]\n"}, "");
  }
  CHECK(outcomeOf(dashes) == "f:1:129: values are nested more than 64 levels deep");
  CHECK(outcomeOf(chain) == "f:64:8: values are nested more than 64 levels deep");
  CHECK(outcomeOf(bomb) ==
        "f:21:8: the site has more than 4000000 nodes once its aliases are expanded");
}

TEST_CASE("a mutated file gives documents, or errors that point into it") {
  const std::string sample =
      "x-a: &a {power: On, list: [1, 'two', \"th\\tree\"]}\nspec:\n  <<: *a\n  text: |\n    line\n"
      "  items:\n    - role: hmc # note\n      file: a b\n---\n? k\n: !!str v\n";
  const std::string_view symbols("\"'[]{},:-?&*!|>#%<\\ \t\n\r\0\xff", 25);
  std::mt19937 random(4);  // NOLINT(cert-*): a failure must be repeatable.
  int accepted = 0;
  for (int trial = 0; trial < 2000; ++trial) {
    std::string text = sample;
    for (auto edits = 1 + random() % 3; edits > 0; --edits) {
      const auto at = random() % text.size();
      const auto removed = random() % 3;
      const auto inserted = random() % 3;
      text.replace(at, removed, inserted, symbols[random() % symbols.size()]);
    }
    CAPTURE(text);
    const auto [documents, errors] = readBytes(text);
    const auto lines = 2 + std::ranges::count(text, '\n') + std::ranges::count(text, '\r');
    for (const auto& [position, message] : errors) {
      REQUIRE((position.line >= 1 && position.line <= lines && position.column >= 1));
      REQUIRE(printable(message) == message);
    }
    for (const auto& document : documents) {
      REQUIRE((!document.root->isInvalid() || !errors.empty()));
    }
    accepted += errors.empty() ? 1 : 0;
  }
  CHECK(accepted > 100);
  CHECK(accepted < 1900);
}

}  // namespace
}  // namespace rackform::config
