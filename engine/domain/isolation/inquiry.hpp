#pragma once

// What the results so far say of each node. Built by going through them round by round.

#include <cstddef>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "engine/domain/isolation/layout.hpp"
#include "engine/domain/isolation/peers.hpp"
#include "engine/domain/isolation/ruling.hpp"

namespace rackform::isolation {

/// The passes that clear a node which failed alone or beside good nodes, or which a tool named.
inline constexpr int kSuspectRepeats = 4;
/// The passes that close the case of a group whose parts all passed.
inline constexpr int kGroupRepeats = 2;
/// The small groups that each node is tested in when a large one fails a second time.
inline constexpr int kSweeps = 3;

/// A result, beside its peers. It has the same position.
struct Test {
  Group nodes;  // Sorted.
  Group named;  // Sorted, and all among `nodes`.
  int round = 0;
  Grade grade = Grade::Unmeasured;
  bool measured = false;  // It has a figure.
  bool slow = false;      // It fails only beside its peers.
  std::size_t peers = 0;
  bool spoiled = false;  // One of its nodes has a verdict, which explains a failure.

  bool passed() const { return grade == Grade::Pass; }
};

struct Record {
  std::vector<std::size_t> passes;    // Positions, oldest first.
  std::vector<std::size_t> failures;  // Likewise.
  std::vector<std::size_t> strikes;   // The failures in which all its company was trusted.
  int owed = 0;                       // Passes, before it is trusted again.
  int sweeps = 0;                     // Further passes that are wanted of it, trusted or not.
  bool needsPeers = false;            // A pass counts only if it was compared with others,
  bool needsCrossing = false;         // or only if it crossed racks.
  bool relapsed = false;              // It passed under suspicion, and failed after that.
  bool reprieved = false;             // It has passed under suspicion.
  bool proven = false;
  /// Set once it is out of the stage for good. Never Cleared.
  std::optional<Ruling::OfNode> verdict;

  bool tested() const { return !passes.empty() || !failures.empty(); }
  bool suspect() const { return !verdict && owed > 0; }
  bool trusted() const { return !verdict && owed == 0 && !passes.empty(); }
};

/// A group that failed. It stays open until a member is out, or its repeats have passed.
struct Case {
  std::vector<std::size_t> failures;
  int repeatsOwed = 0;
  bool everPassed = false;
  bool isPart = false;  // Of a larger group, which failed twice though its nodes passed in pairs.
  bool wasSplit = false;
};

class Inquiry {
 public:
  /// Throws Error if a result holds a node that the question lacks.
  explicit Inquiry(const Question& asked);

  const Question& question;
  const Layout layout;
  std::vector<Test> tests;
  std::vector<Record> records;
  std::map<Group, Case> cases;
  std::map<std::size_t, double> behindPeers;
  int lastPassRound = -1;
  int roundsSinceNewcomer = 0;  // Since a node other than a partner was first tested.

  void setVerdict(NodeIndex node, Ruling::OfNode verdict);
  bool allTrusted(const Group& group) const;
  bool isOpen(const Case& state) const;
  /// Open, though each of its nodes has passed all that was asked of it.
  bool isUnreproduced(const Group& group, const Case& state) const;
  /// The parts to test before the group is repeated; empty if there is no call for that.
  std::vector<Group> partsDue(const Group& group, const Case& state) const;
  /// Whether this stage has passed in some other rack.
  bool passedElsewhere() const;

 private:
  void compare(std::size_t first, std::size_t end);
  void takeRound(std::size_t first, std::size_t end);
  std::vector<Group> noteSplits(std::size_t first, std::size_t end);
  void takeFailure(std::size_t position, const Group& untrusted);
  void takePass(std::size_t position);
  void reviewCases(std::size_t first, std::size_t end);

  std::map<std::string, Peers> peers_;
};

}  // namespace rackform::isolation
