#include "engine/run/workers.hpp"

#include <algorithm>
#include <atomic>
#include <exception>

namespace rackform {
namespace {

/// Threads that forEachInParallel may still borrow. Every rack's survey may call it at once.
std::atomic<std::size_t> spareThreads = Workers::kMostThreads - 1;  // NOLINT(*-non-const-global-*)

bool borrowThread() {
  std::size_t spare = spareThreads;
  while (spare > 0 && !spareThreads.compare_exchange_weak(spare, spare - 1)) {
  }
  return spare > 0;
}

}  // namespace

Workers::~Workers() {
  {
    const std::scoped_lock lock(mutex_);
    closing_ = true;
  }
  changed_.notify_all();
  for (auto& thread : threads_) thread.join();
}

void Workers::submit(std::function<void()> job, Place place) {
  const std::scoped_lock lock(mutex_);
  jobs_.insert(place == Place::Last ? jobs_.end() : jobs_.begin() + urgent_, std::move(job));
  if (place == Place::Urgent) ++urgent_;
  if (jobs_.size() > idle_ && threads_.size() < kMostThreads) {
    threads_.emplace_back([this] { work(); });
  }
  changed_.notify_one();
}

void Workers::work() {
  std::unique_lock lock(mutex_);
  while (true) {
    ++idle_;
    changed_.wait(lock, [this] { return closing_ || !jobs_.empty(); });
    --idle_;
    if (jobs_.empty()) return;
    const auto job = std::move(jobs_.front());
    jobs_.pop_front();
    if (urgent_ > 0) --urgent_;
    lock.unlock();
    job();
    lock.lock();
  }
}

void forEachInParallel(std::size_t count, const std::function<void(std::size_t)>& job) {
  std::atomic<std::size_t> next = 0;
  std::once_flag once;
  std::exception_ptr first;
  const auto doNext = [&] {
    const std::size_t index = next++;
    if (index >= count) return false;
    try {
      job(index);
    } catch (...) {
      std::call_once(once, [&] { first = std::current_exception(); });
      next = count;
    }
    return true;
  };
  {
    Workers workers;
    std::size_t helpers = 0;
    do {
      for (; helpers + 1 < count && next < count && borrowThread(); ++helpers) {
        workers.submit([&] {
          while (doNext()) {
          }
          ++spareThreads;
        });
      }
    } while (doNext());
  }
  if (first) std::rethrow_exception(first);
}

}  // namespace rackform
