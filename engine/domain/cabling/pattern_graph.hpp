#pragma once

// A dump as switches and their ports, and what the parts of the inference share.

#include <algorithm>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "engine/domain/cabling/pattern.hpp"

namespace rackform::cabling::inference {

/// Switches and ports are numbered in the natural order of their names, so that the order of a
/// dump's lines changes nothing.
using Index = std::size_t;

struct Socket {
  Index node = 0;
  Index port = 0;

  auto operator<=>(const Socket&) const = default;
};

struct Plug {
  const SeenLink* link = nullptr;
  const SeenNode* adapter = nullptr;  // Null if the cable leads to a switch.
  Socket far;                         // If it does.
};

struct Switch {
  std::string name;   // Its GUID if it has none.
  int level = 0;      // 1 for a leaf, 2 for a spine, 3 for a core, and else 0.
  bool whole = true;  // The dump would show each of its cables.
  int hosts = 0;
  std::map<Index, Plug> plugs;
};

struct Graph {
  explicit Graph(const Seen& seen);

  /// Null for an empty port.
  const Plug* plugAt(Socket socket) const;
  std::vector<Index> atLevel(int level) const;
  /// The ports' places on a front panel, next to each other if the ports are.
  std::map<Index, int> positionsOf(const std::vector<Index>& some) const;

  NamedPort named(Socket socket) const { return {switches[socket.node].name, ports[socket.port]}; }
  /// "port 7 of leaf-01", "ports 7 and 8 of leaf-01".
  std::string text(Index node, const std::vector<Index>& some) const;
  std::string text(Socket socket) const { return text(socket.node, {socket.port}); }

  std::vector<Switch> switches;
  std::vector<std::string> ports;

 private:
  void findLevels();
};

template <typename Value>
class Tally {
 public:
  void add(const Value& value) {
    most_ = std::max(most_, ++counts_[value]);
    ++total_;
  }

  /// The value that has more than `share` of the votes, which is at least a half.
  std::optional<Value> majority(double share = 0.5) const {
    if (most_ <= share * total_) return std::nullopt;
    return leaders().front();
  }

  /// Those with the most votes, in rising order.
  std::vector<Value> leaders() const {
    std::vector<Value> values;
    for (const auto& [value, count] : counts_) {
      if (count == most_) values.push_back(value);
    }
    return values;
  }

  int most() const { return most_; }
  int total() const { return total_; }

 private:
  std::map<Value, int> counts_;
  int most_ = 0;
  int total_ = 0;
};

/// Sorts switches into sets. One joins a set that has more than half of its traits.
std::vector<std::vector<Index>> alike(const std::map<Index, std::vector<std::uint64_t>>& traits);

/// A cable's end that the pattern has somewhere else.
struct Move {
  Socket to;
  Problem::Kind kind = Problem::Kind::OffPattern;
  std::string why;
  std::string host;
  bool displaces = false;  // Nothing is known of the cable in `to`, and it would fit here.
};

/// By where they are. Two that want each other's place are one swap.
void reportMoves(const Graph& graph, const std::map<Socket, Move>& moves, Pattern& pattern);

/// "a", "a and b", "a, b and c"; of a long list, the first few and how many more.
std::string listed(std::vector<std::string> items);

/// A name as its numbers and the text around them.
struct NumberedName {
  explicit NumberedName(std::string_view name);
  std::string text() const;
  /// Without its last number.
  std::string stem() const;
  /// That number, or -1.
  int last() const;

  std::vector<std::string> words;  // One more than there are numbers.
  std::vector<std::string> numbers;
};

/// The leaves that share their hosts.
struct LeafSet {
  std::vector<Index> leaves;
  std::vector<std::string> hosts;
};

struct Rails {
  std::size_t count = 0;  // 0 if the hosts' names show none.
  std::vector<LeafSet> groups;
  std::vector<const SeenLink*> serviceLinks;  // Of hosts that are not on most rails.
};

Rails checkHosts(const Graph& graph, Pattern& pattern);
void checkAbsentLeaves(const Graph& graph, const Rails& rails, Pattern& pattern);
void checkUplinks(const Graph& graph, int level, Pattern& pattern);

}  // namespace rackform::cabling::inference
