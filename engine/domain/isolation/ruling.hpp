#pragma once

// Decides one stage of a burn-in: which groups to test next, and who has passed or is to blame.

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "engine/domain/judgement.hpp"

namespace rackform::isolation {

/// A position in Question::nodes.
using NodeIndex = std::size_t;
using Group = std::vector<NodeIndex>;

enum class Scope : std::uint8_t {
  Tray,    // Each node alone.
  Rack,    // The nodes of one rack together.
  Fabric,  // Groups that cross as many racks as they can.
  Site,    // All together.
};

struct Node {
  std::string name;
  std::string rack;
  std::vector<std::string> domains;  // What else it shares with others: "leaf=l07".
  /// It has passed this stage before, and only keeps others company. It may yet be blamed.
  bool partner = false;
  /// What groups should cross in place of its rack, such as its leaf group. Empty for the rack.
  std::string zone;
  /// By port, the parts of the network that it leads through: its leaf first, and its rail last.
  std::map<std::string, std::vector<std::string>> paths;
};

/// One finished test of a group.
struct Result {
  Group nodes;
  int round = 0;                    // 0 is the stage's first.
  Grade grade = Grade::Unmeasured;  // Against the thresholds alone.
  std::optional<double> figure;     // Higher is better.
  std::string shape;                // Figures of one shape can be compared.
  Group named;                      // Those at which its output points.
  Group proven;                     // Those that it proves bad, with no second test.
  std::vector<std::string> ports;   // Those that were down or slow, if it measures each.
  std::optional<double> usualPort;  // What its other ports reach. The figure is held to that too.
};

struct Question {
  Scope scope = Scope::Tray;
  std::size_t smallestGroup = 1;  // 2 for a test that needs a second node.
  std::size_t largestGroup = 0;   // 0 for no limit; 2 for a test of pairs.
  std::vector<Node> nodes;
  /// In order of round. A round may be incomplete, and nodes may have joined since.
  std::vector<Result> results;
  /// By shape, the figures of this stage's passed tests elsewhere, such as in other racks.
  std::map<std::string, std::vector<double>> otherFigures;
  double peerTolerance = 0.05;  // A figure this far under its peers' fails.
  bool seeksPeers = true;       // A group that passes with too few peers is also tested in pairs.
};

struct Ruling {
  enum class Kind : std::uint8_t {
    Cleared,      // It took part in a test that passed, and no suspicion is left.
    Blamed,       // Confirmed. It is a hardware fault only if `grade` says so.
    InBadDomain,  // The fault is in what it shares with others.
    Undecided,    // It never passed, and nothing could confirm that the fault is its own.
  };

  struct OfNode {
    Kind kind = Kind::Undecided;
    Grade grade = Grade::Unmeasured;
    std::string why;                   // How that was shown: "it failed beside 2 good trays".
    std::string domain;                // With InBadDomain.
    std::vector<std::size_t> results;  // The positions of those that show it, the clearest first.
    std::vector<std::string> parts;    // The leaves and rails that are at fault, if any are.
  };

  /// The next round. Its groups share no node, so they run side by side. Empty once it is decided.
  std::vector<Group> next;
  int round = 0;
  std::vector<OfNode> nodes;  // One for each, once it is decided.
  /// By position, the results that pass their thresholds and fail beside their peers, with the
  /// figure that those reach. Later results never change it.
  std::map<std::size_t, double> behindPeers;
};

/// Pure and deterministic. It ends within a bounded number of rounds, whatever the results.
Ruling rule(const Question& question);

}  // namespace rackform::isolation
