#pragma once

#include <atomic>
#include <chrono>

namespace rackform {

using Duration = std::chrono::milliseconds;
using Time = std::chrono::sys_time<Duration>;

/// The only source of time for waits and records. Network deadlines and leases use wallTime().
/// Every member may be called from any thread.
class Clock {
 public:
  Clock() = default;
  Clock(const Clock&) = delete;
  Clock& operator=(const Clock&) = delete;
  virtual ~Clock() = default;

  virtual Time now() const = 0;

  /// How much real time passes before `deadline` while work goes on. Virtual time stands still
  /// then, so a virtual clock answers Duration::max() for any deadline in the future.
  virtual Duration realTimeUntil(Time deadline) const = 0;

  /// Says that the caller has nothing to do before `deadline`, which lets virtual time jump.
  /// Returns at the deadline, or after `patience` of real time if that comes first.
  virtual void idleUntil(Time deadline, Duration patience) = 0;
};

Time wallTime();

/// Starts at the wall time and runs `rate` times as fast.
class ScaledClock final : public Clock {
 public:
  explicit ScaledClock(double rate = 1);
  Time now() const override;
  Duration realTimeUntil(Time deadline) const override;
  void idleUntil(Time deadline, Duration patience) override;

 private:
  double rate_;
  Time origin_ = wallTime();
  std::chrono::steady_clock::time_point started_ = std::chrono::steady_clock::now();
};

/// Virtual time within one process.
class VirtualClock final : public Clock {
 public:
  explicit VirtualClock(Time start = wallTime()) : now_(start) {}
  Time now() const override { return now_.load(); }
  Duration realTimeUntil(Time deadline) const override;
  void idleUntil(Time deadline, Duration patience) override;
  void advance(Duration by) { idleUntil(now() + by, {}); }

 private:
  std::atomic<Time> now_;
};

}  // namespace rackform
