#pragma once

#include <cstddef>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <unordered_map>
#include <vector>

#include "engine/plan/plan.hpp"
#include "engine/plan/pools.hpp"
#include "engine/plan/rollout_guard.hpp"

namespace rackform {

/// The ready queue: says which steps may begin, and hears when they end. It does no work and
/// reads no clock, so the estimate and the executor share it, and a copy can be played forward.
/// Visits, gates and obstacles are settled in here; every other step is handed out.
class Schedule {
 public:
  using Index = std::size_t;

  /// The plan must outlive the schedule. Throws Error for a cycle or a claim that can never be met.
  explicit Schedule(const Plan& plan);

  struct Turn {
    std::vector<Index> begin;                           // Their claims are taken.
    std::vector<Index> ended;                           // Since the last turn, for whatever reason.
    std::vector<std::pair<Index, std::string>> queued;  // Newly, and what for.
  };

  /// Call it before the first turn, with the steps and visits that an earlier attempt at the plan
  /// began. They have their claims already, so nothing else is admitted until a turn finds no more
  /// of them.
  void resume(std::set<std::string> begun);

  Turn advance(Time now);

  /// The step's write, begun at `startedAt`, has been sent.
  void sent(Index index, Time startedAt);
  /// The step will write again, so it is handed out again once it has its Start claims back.
  void retry(Index index);
  /// `yields` must have been through adoptYields.
  void finish(Index index, Verdict verdict, std::vector<Step> yields = {});
  /// Adds steps that the plan did not foresee.
  void insert(std::vector<Step> steps);
  /// From now on only steps that complete another are handed out.
  void interrupt();

  /// When a claim that is held for a time runs out.
  std::optional<Time> nextRelease() const;
  bool finished() const { return ended_ == nodes_.size(); }
  std::size_t size() const { return nodes_.size(); }
  std::size_t endedCount() const { return ended_; }

  const Step& step(Index index) const { return *nodes_[index].step; }
  const Verdict& verdict(Index index) const { return nodes_[index].verdict; }
  /// Of each device that has met trouble, the gravest.
  const std::map<std::string, Verdict>& troubles() const { return troubles_; }
  /// Whether the device has steps that have not ended.
  bool busyWith(const std::string& device) const;
  const RolloutGuard& rollout() const { return rollout_; }

 private:
  struct Dependent {
    Index index;
    bool needsSuccess;
  };

  struct Node {
    const Step* step = nullptr;
    std::vector<Dependent> dependents;
    std::size_t unmet = 0;  // Dependencies; once it has yielded, children.
    Duration chain{0};
    std::optional<Index> parent;
    std::optional<Index> visit;
    std::optional<Index> cause;  // A dependency that did not succeed.
    Verdict verdict;
    bool ended = false;
    bool claimed = false;
    bool sent = false;
    bool turnedAway = false;  // By a gate or a drain, before it could change anything.
    bool troubled = false;    // Of a visit: one of its steps did not succeed.
    bool parked = false;      // Of a gate: it is in awaitingSupply_.
  };

  void add(const std::vector<Step>& steps, std::optional<Index> parent);
  void link(Index index, const std::string& id, bool needsSuccess);
  void resumeOuterVisit(const Step& inner);
  bool holdsBack(Index earlier, Index next) const;
  Ticket ticket(Index index) const { return {-nodes_[index].chain, index}; }
  void consider(Index index, Turn& turn);
  bool admit(Index index, Turn& turn);
  bool takeClaims(Index index, Turn& turn, std::optional<Claim::Span> only = {});
  bool awaitsSupply(const Step& gate) const;
  void wakeSupplyGates(const std::string& device);
  Verdict countSurvivors(const Step& gate) const;
  void closeVisit(Index index);
  void noteTrouble(Index index);
  void releaseClaims(Index index, Claim::Span span);
  void end(Index index);

  const Plan* plan_;
  std::vector<Node> nodes_;
  std::vector<std::shared_ptr<const std::vector<Step>>> yielded_;
  std::unordered_map<std::string_view, Index> indexes_;
  std::unordered_map<std::string, int> openSteps_;
  std::map<std::string, Verdict> troubles_;
  std::set<Ticket> ready_;
  std::set<Ticket> awaitingCanary_;
  std::set<std::string> resumed_;  // Empty once the schedule has caught up with them.
  std::set<Ticket> awaitingResumed_;
  std::multimap<Time, const Claim*> timedReleases_;
  std::vector<Index> newlyEnded_;
  Pools pools_;
  RolloutGuard rollout_;
  std::set<std::string> supplying_;
  std::map<std::string, std::set<Index>> awaitingSupply_;  // Gates, by device.
  std::size_t ended_ = 0;
  bool interrupted_ = false;
};

}  // namespace rackform
