#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "engine/base/error.hpp"

namespace rackform::config {

struct SourceFile {
  std::string name;                // As the operator would type it.
  std::filesystem::path location;  // Absolute. Relative paths start at its parent.
};

/// A source position that shares its file with the others.
struct Place {
  std::shared_ptr<const SourceFile> file;
  int line = 0;
  int column = 0;

  SourcePosition position() const { return {file ? file->name : "", line, column}; }
};

struct Node;
using NodePtr = std::shared_ptr<const Node>;

struct Entry {
  NodePtr key;  // A scalar.
  NodePtr value;
};

/// A YAML value with merges applied and aliases shared. A scalar is the text that was typed.
struct Node {
  enum class Type : std::uint8_t {
    Absent,
    Invalid,  // Its mistake has been reported; whoever meets it says nothing more.
    Null,
    Scalar,
    List,
    Map,
  };

  Type type = Type::Absent;
  Place place;
  std::string text;
  std::vector<NodePtr> items;
  std::vector<Entry> entries;  // Their keys are unique.
  std::size_t weight = 1;      // Nodes, with aliases expanded.
  std::size_t depth = 0;       // Levels of lists and maps, its own included.

  bool isAbsent() const { return type == Type::Absent; }
  bool isInvalid() const { return type == Type::Invalid; }
  bool isNull() const { return type == Type::Null; }
  bool isScalar() const { return type == Type::Scalar; }
  bool isList() const { return type == Type::List; }
  bool isMap() const { return type == Type::Map; }

  const Entry* find(std::string_view key) const;
  /// Absent for a missing key, and invalid for any key of an invalid node, so lookups chain.
  const Node& operator[](std::string_view key) const;

  /// The scalar as an absolute path, starting at the folder of the file that holds it.
  std::filesystem::path path() const;
};

NodePtr invalidNode(const Place& place);

/// Ignores places and the order of keys. An invalid node equals anything.
bool sameValue(const Node& left, const Node& right);

}  // namespace rackform::config
