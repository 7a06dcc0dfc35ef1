#pragma once

#include <compare>
#include <cstddef>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <unordered_map>
#include <vector>

#include "engine/contract/step.hpp"

namespace rackform {

/// A step's place in a queue: the longest remaining chain first, and then the plan's order.
struct Ticket {
  Duration slack;  // The chain's length, negated.
  std::size_t step = 0;

  auto operator<=>(const Ticket&) const = default;
};

/// Counts claims against their pools, and keeps the steps that wait for room.
class Pools {
 public:
  /// Takes all the claims and returns null, or queues the ticket and returns the one in the way.
  /// With `only`, it looks at the claims of that span alone.
  const Claim* acquire(const std::vector<Claim>& claims, Ticket ticket,
                       std::optional<Claim::Span> only = {});
  /// Takes a claim whether it fits or not.
  void take(const Claim& claim);
  void release(const Claim& claim);

  /// Moves to `ready` the waiters that may fit now. Call it again once they have been tried, until
  /// it moves none: one of them may have left its room to the next.
  void wake(std::set<Ticket>& ready);

  /// Moves every waiter to `ready`.
  void wakeAll(std::set<Ticket>& ready);

 private:
  struct Pool {
    int used = 0;
    std::map<std::string, int> sharers;
    std::map<Ticket, const Claim*> waiters;

    bool fits(const Claim& claim) const;
  };

  std::unordered_map<std::string, Pool> pools_;
  std::set<std::string> freed_;
};

}  // namespace rackform
