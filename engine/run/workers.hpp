#pragma once

#include <condition_variable>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

namespace rackform {

/// A bounded pool of plain threads, which are started as they are needed.
class Workers {
 public:
  /// Enough to keep a site busy when each call takes a quarter of a second.
  static constexpr std::size_t kMostThreads = 128;

  Workers() = default;
  Workers(const Workers&) = delete;
  Workers& operator=(const Workers&) = delete;
  /// Waits for every job that was submitted.
  ~Workers();

  /// In the queue: at its end, ahead of all that is not urgent, or there and never overtaken.
  enum class Place : std::uint8_t { Last, Early, Urgent };

  /// The job must not throw.
  void submit(std::function<void()> job, Place place = Place::Last);

 private:
  void work();

  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<std::function<void()>> jobs_;
  std::ptrdiff_t urgent_ = 0;  // How many of them, at the front.
  std::vector<std::thread> threads_;
  std::size_t idle_ = 0;
  bool closing_ = false;
};

/// Calls `job` with each number below `count`, side by side. Rethrows the first exception once the
/// calls in progress have returned. All callers together borrow at most `kMostThreads` threads.
void forEachInParallel(std::size_t count, const std::function<void(std::size_t)>& job);

}  // namespace rackform
