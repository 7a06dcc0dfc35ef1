#pragma once

// A design against what is seen, in time linear in the cables.

#include <optional>
#include <set>
#include <string>
#include <unordered_map>
#include <vector>

#include "engine/domain/cabling/problem.hpp"
#include "engine/domain/cabling/seen.hpp"

namespace rackform::cabling {

/// What is known of the hosts from elsewhere. It outranks what they say of themselves.
struct Identities {
  std::unordered_map<Guid, NamedPort> byGuid;        // Of adapters and of their ports.
  std::unordered_map<std::string, NamedPort> byMac;  // The port may be empty.
  /// Hosts that the design lacks, and that may use its free ports: a subnet manager's, say.
  std::set<std::string> guests;
};

/// The part of a fabric that was asked about. All of it is compared even so, since a cable may
/// have strayed anywhere.
struct Focus {
  std::optional<std::set<std::string>> selected;  // Hosts and switches. Left out for all.
  std::set<std::string> excluded;

  bool has(const std::string& node) const;
  /// A problem further up is a host's too, if it spoils that host's traffic.
  bool covers(const Problem& problem) const;
};

/// Its counts are of the expected cables in the focus.
struct Comparison {
  std::vector<Problem> problems;  // Absent switches first, and then in the order of their ports.
  int cables = 0;
  int sound = 0;           // In place and at speed.
  int unverified = 0;      // Those of the sound ones whose adapter could be another.
  int unseen = 0;          // Neither end is on a switch that was asked.
  int unmeasured = 0;      // Those of the sound ones whose speed is not shown.
  bool partial = false;    // The focus leaves out some expected cables.
  bool unrelated = false;  // There are links, and none is in a port of the design.
  /// Below a leaf that has lost too much of its bandwidth upwards for a fair test across racks.
  std::set<std::string> starvedHosts;
  std::vector<std::string> unverifiedHosts;
  std::vector<std::string> unseenHosts;
  std::set<std::string> linkedUnseenHosts;  // Those of them that do show a link elsewhere.
  std::vector<std::string> unseenSwitches;
  std::vector<std::string> remarks;  // On what was taken for what, a sentence each.
};

Comparison compare(const fabric::Design& design, const Seen& seen,
                   const Identities& identities = {}, const Focus& focus = {});

}  // namespace rackform::cabling
