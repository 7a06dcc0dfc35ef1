#pragma once

// The programs that a host knows. Each is a pure function from where it runs to what it prints, so
// no log is kept: it is printed again whenever it is read.

#include <chrono>
#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "engine/base/clock.hpp"
#include "providers/sim/bmc/activity.hpp"
#include "providers/sim/tools/tray.hpp"

namespace rackform::sim {

using Words = std::vector<std::string>;
using Variables = std::map<std::string, std::string>;

/// How a host stands when a program starts on it.
struct Moment {
  Time time;
  std::vector<Duration> xids;  // Each from the last boot.
  TrayLoad load;
};

struct Invocation {
  const std::string& program;  // By its usual name.
  const Words& words;
  const Variables& environment;
  const Network& network;
  std::span<const Tray> trays;  // That work together.
  std::size_t node = 0;         // Whose output is asked for.
  int mpiRanksPerNode = 0;      // 0 without MPI.
  std::uint64_t seed = 0;
  Moment moment;

  const Tray& tray() const { return trays[node]; }
  bool anyHas(Trap trap) const;

  bool given(std::string_view word) const;
  /// The value of the last "NAME VALUE" or "NAME=VALUE".
  std::optional<std::string> option(std::string_view name) const;
  /// The same as a number within bounds; K, M and G stand for powers of 1024.
  double number(std::string_view name, double otherwise, double least, double most) const;
  std::string_view variable(const std::string& name) const;

  /// A factor near 1, the same for the same job and `draw`.
  double noise(std::uint64_t draw, double sigma = 0.006) const;
};

/// Takes what a program prints up to some point of its run.
class Transcript {
 public:
  explicit Transcript(Duration until) : until_(until) {}

  /// Lets a program skip work that nobody will see.
  bool reaches(Duration elapsed) const { return elapsed <= until_; }
  void add(Duration elapsed, std::string_view text) {
    if (reaches(elapsed)) text_ += text;
  }
  const std::string& text() const { return text_; }

 private:
  Duration until_;
  std::string text_;
};

/// How a program ends if nothing cuts it short.
struct Forecast {
  Duration length{0};
  int code = 0;
};

/// Why a job died: of an Xid on one tray, or of that tray's leaving it.
struct Death {
  Duration elapsed;
  std::size_t node;
  bool xid;
};

inline bool alwaysLoads(const Invocation& /*call*/) {
  return true;
}

/// Only `run` is required.
struct Program {
  bool (*loadsGpus)(const Invocation&) = nullptr;
  bool spansNodes = false;  // Its nodes wait for each other, even without MPI.
  /// The faults that could show, besides those that come with load or with several nodes.
  Traps (*exposes)(const Invocation&) = nullptr;
  Forecast (*run)(const Invocation&, Transcript&) = nullptr;
  std::string (*lastWords)(const Invocation&, const Death&) = nullptr;
};

/// The usual name of what a command runs: "dcgmi", "all_reduce_perf", "rackform_train".
/// `aliases` gives that name for paths that do not end in it.
std::string programName(const Words& words, const Variables& aliases);

/// Null if it is not simulated.
const Program* programNamed(const std::string& name);

/// Stands in for any command of a job that is not simulated.
const Program& unknownProgram();

inline Duration durationOf(double seconds) {
  return std::chrono::ceil<Duration>(std::chrono::duration<double>(seconds));
}

Program nvidiaSmiProgram();
Program ibstatProgram();
Program dmesgProgram();
Program dcgmiProgram();
Program nvbandwidthProgram();
Program fioProgram();
Program ncclTestsProgram();
Program rdmaPairProgram();
Program trainingProgram();

}  // namespace rackform::sim
