#pragma once

// All that the hosts remember of their jobs, from one simulator to the next. It is only appended
// to, so a job across thousands of nodes costs a line for each, and not a rewrite.

#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "engine/base/clock.hpp"
#include "engine/base/files.hpp"
#include "providers/sim/tools/tray.hpp"

namespace rackform::sim {

/// What the simulator reads of a job.json.
struct JobSpec {
  int version = 0;
  std::string id;
  std::vector<std::string> nodes;
  std::size_t rank = 0;
  std::string style;
  std::vector<std::string> command;
  std::map<std::string, std::string> environment;
  double timeoutSeconds = 0;
  int ranksPerNode = 1;

  bool mpi() const { return style == "mpi"; }
};

/// Throws Error unless it can be run.
JobSpec parseJobSpec(std::string_view text);

/// What is settled when a job starts on its first node.
struct JobPlan {
  JobSpec spec;
  std::uint64_t seed = 0;
  std::map<std::string, std::vector<std::string>> faults;  // That show in it, by node.
  /// Of the nodes for which the fabric is not as designed.
  std::map<std::string, std::vector<PortCondition>> ports;
  std::map<std::string, std::vector<int>> cliques;  // As Tray::cliques, by node.
};

struct JobEnd {
  enum class Cause : std::uint8_t { Finished, Xid, PeerFailed, TimedOut, Stopped, NoProgram, Lost };

  Time time;
  Cause cause = Cause::Finished;
  int code = 0;

  /// In the words of the protocol.
  const char* state() const;
};

struct JobStart {
  Time time;
  Time boot;
};

/// Has one of `plan`, `start` and `end`.
struct JournalEntry {
  std::size_t run = 0;  // Counts the plans.
  std::size_t node = 0;
  std::optional<JobPlan> plan;
  std::optional<JobStart> start;
  std::optional<JobEnd> end;
};

class Journal {
 public:
  explicit Journal(std::filesystem::path file) : file_(std::move(file)) {}

  /// Drops a torn last line. Throws Error if the file is damaged otherwise, or `apply` throws.
  void replay(const std::function<void(const JournalEntry&)>& apply);
  void append(const JournalEntry& entry);

 private:
  std::filesystem::path file_;
  Descriptor output_;
};

}  // namespace rackform::sim
