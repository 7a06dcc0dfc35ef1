#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "engine/run/environment.hpp"

namespace rackform {

/// Takes one step through check, intent, start, poll and read-back, a call at a time.
class StepDriver {
 public:
  /// What one call came to.
  struct Turn {
    std::optional<Time> again;   // When to call next; unset once the step has ended.
    std::optional<Time> sentAt;  // Set if a write went out.
    Verdict verdict;             // While it goes on, the reason says why it waits.
    bool running = false;        // The device is working on it.
    bool retries = false;        // It will write again.
    bool leaseLost = false;
    Values outputs;
    std::vector<Step> yields;
  };

  /// `earlier` is the journal's open entry for the step, if it has one. `touched` says whether this
  /// run has written to the device yet: one that was dead beforehand has not failed.
  StepDriver(const Environment& environment, std::string run, const Step& step, Attempt fresh,
             const StepRecord* earlier, bool touched);

  /// Blocks on the network, and never sleeps. Throws only StoreError.
  Turn advance();

  /// Whether a write has begun whose effect is not yet known.
  bool committed() const { return attempt_.writes > 0; }

 private:
  void check();
  void start(const Report& ready);
  void follow(Report report);
  bool safeToCut();
  void cancel(Verdict verdict);
  void outage(const Unreachable& error);
  void tryAgain(const std::string& why);
  void wait(Duration delay, const std::string& why);
  void succeed(Report report);
  void end(Verdict verdict);
  std::set<std::string> scopes() const;
  void loseLease(const std::string& scope);
  void save(const StepRecord& record);
  StepRecord entry(StepRecord::State state) const;

  const Environment& environment_;
  std::string run_;
  const Step& step_;
  Provider& owner_;
  Attempt attempt_;
  bool touched_;
  bool polling_ = false;
  bool journalled_ = false;
  bool leftOpen_ = false;
  std::optional<Time> outageSince_;
  int outageTries_ = 0;
  Turn turn_;
};

}  // namespace rackform
