#pragma once

#include <optional>
#include <string>
#include <vector>

#include "providers/sim/host/journal.hpp"
#include "providers/sim/tools/program.hpp"

namespace rackform::sim {

/// One job on all its nodes, as a function of time.
class JobRun {
 public:
  struct Member {
    std::optional<JobStart> start;
    std::optional<JobEnd> end;

    bool running() const { return start && !end; }
  };

  /// `trays` has one for each node. `site` outlives the run.
  JobRun(JobPlan plan, std::vector<Tray> trays, const Description& site);

  const JobSpec& spec() const { return plan_.spec; }
  const std::string& programName() const { return programName_; }
  const std::vector<Member>& members() const { return members_; }
  bool talksAcrossNodes() const { return together_ && trays_.size() > 1; }
  const Tray& tray(std::size_t node) const { return trays_[node]; }

  /// The faults of a node that this job could show.
  Traps exposed(std::size_t node) const;

  void note(std::size_t node, const JobStart& start);
  void note(std::size_t node, const JobEnd& end);

  /// How a running node will end, unless it is stopped first. Its time may be Time::max().
  JobEnd due(std::size_t node) const;
  /// For how long a node's GPUs have been, or were, under this job's load.
  Duration loadedFor(std::size_t node, Time now) const;
  /// What a node has printed by `now`. `moment` is when it started.
  std::string log(std::size_t node, const Moment& moment, Time now) const;

 private:
  Invocation invocation(std::size_t node, const Moment& moment = {}) const;
  std::optional<Time> begin(std::size_t node) const;
  Forecast forecast(std::size_t node) const;

  JobPlan plan_;
  std::vector<Tray> trays_;
  const Network& network_;
  std::string programName_;
  const Program& program_;
  bool together_;  // Its nodes wait for each other.
  bool hangs_ = false;
  bool loads_ = false;
  std::vector<Member> members_;
  std::size_t started_ = 0;
  Time lastStart_;
  std::optional<std::size_t> firstToFail_;
  mutable std::vector<std::optional<Forecast>> forecasts_;
};

}  // namespace rackform::sim
