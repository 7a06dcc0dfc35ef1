#pragma once

#include <cstdint>
#include <string>

namespace rackform {

/// How a step ended, in rising order of gravity. A device's outcome is the gravest of its steps'.
enum class Outcome : std::uint8_t {
  Done,
  Skipped,      // Something that it waited for did not succeed.
  Interrupted,  // By the operator.
  Stopped,      // By the rollout's failure limit.
  Held,
  MovedOn,  // The device was not as the plan expected.
  Blocked,
  Quarantined,
  Unreachable,  // Before anything was written to it.
  Failed,
};

/// What the operator can do about an outcome; the command line turns it into a command.
enum class Remedy : std::uint8_t {
  None,
  Apply,
  Plan,
  Discover,
  Explain,
  Status,
  Accept,
  Release,
  BurnIn,
  Lift,
  Erase
};

struct Verdict {
  Outcome outcome = Outcome::Done;
  std::string reason;
  Remedy remedy = Remedy::None;

  bool ok() const { return outcome == Outcome::Done; }
};

inline Verdict interruptedVerdict() {
  return {Outcome::Interrupted, "the run was interrupted", Remedy::Apply};
}

}  // namespace rackform
