#pragma once

#include <condition_variable>
#include <exception>
#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <string>
#include <vector>

#include "engine/plan/schedule.hpp"
#include "engine/run/events.hpp"
#include "engine/run/status_board.hpp"
#include "engine/run/step_driver.hpp"
#include "engine/run/surveyor.hpp"
#include "engine/run/workers.hpp"

namespace rackform {

/// Hands the schedule's steps to workers and keeps their timers. Only the drivers run on the
/// workers; everything else here belongs to the thread that calls run().
class RunLoop {
 public:
  /// Devices in `refused` are not worked on, and end with that verdict.
  RunLoop(const Plan& plan, const Environment& environment, const EventSink& events,
          std::map<std::string, Verdict> refused);

  /// Returns when every step has ended, or at the operator's second request to stop.
  void run();

  std::map<std::string, Verdict> troubles() const;
  bool lostLease() const { return lostLease_; }

 private:
  using Index = Schedule::Index;

  struct Active {
    std::unique_ptr<StepDriver> driver;
    Time begunAt;
    std::string detail;
    std::optional<Time> retryAt;  // Set while it queues for its claims again.
    /// Its device has only just been spoken to, so it goes first, while the connection is open.
    bool followsOn = false;
  };

  struct Reply {
    Index index = 0;
    StepDriver::Turn turn;
    std::exception_ptr error;
  };

  void noticeInterrupt();
  void drainSchedule();
  void begin(Index index);
  bool replay(Index index, const StepRecord& record);
  std::optional<Values> inputsOf(const Step& step) const;
  void noteWrite(Index index, Time startedAt);
  void dispatch(Index index);
  void receive(Index index, StepDriver::Turn turn);
  void conclude(Index index, Verdict verdict, std::vector<Step> yields = {});
  void ended(Index index);
  void awaitReplies();
  void reportProgress();
  void emit(Event::Kind kind, const Step* step = nullptr, const Verdict& verdict = {});

  const Plan& plan_;
  const EventSink& events_;
  std::map<std::string, Verdict> refused_;
  LeakWatch leaks_;
  Surveyor surveyor_;
  Providers providers_;  // The command's, and the surveyor.
  Environment environment_;
  Schedule schedule_;
  StatusBoard board_;

  std::map<std::string, StepRecord> journal_;  // What an earlier attempt at this plan recorded.
  std::map<std::string, Values> outputs_;
  std::set<std::string> touched_;
  std::set<std::string> proven_;
  std::map<Index, Active> active_;
  std::multimap<Time, Index> timers_;
  std::size_t inFlight_ = 0;
  bool stopping_ = false;
  bool lostLease_ = false;

  Time expectedEnd_;
  Time nextEstimate_;  // These two in real time.
  Time nextProgress_;

  std::mutex mutex_;
  std::condition_variable replied_;
  std::vector<Reply> replies_;
  Workers workers_;  // Last, so that it is joined before anything that its jobs use goes away.
};

}  // namespace rackform
