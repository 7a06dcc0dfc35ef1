#include "engine/run/workers.hpp"

#include <algorithm>
#include <atomic>
#include <exception>

namespace rackform {

Workers::~Workers() {
  {
    const std::scoped_lock lock(mutex_);
    closing_ = true;
  }
  changed_.notify_all();
  for (auto& thread : threads_) thread.join();
}

void Workers::submit(std::function<void()> job, bool urgent) {
  const std::scoped_lock lock(mutex_);
  jobs_.insert(urgent ? jobs_.begin() : jobs_.end(), std::move(job));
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
    lock.unlock();
    job();
    lock.lock();
  }
}

void forEachInParallel(std::size_t count, const std::function<void(std::size_t)>& job) {
  std::atomic<std::size_t> next = 0;
  std::once_flag once;
  std::exception_ptr first;
  const auto drain = [&] {
    try {
      for (auto index = next++; index < count; index = next++) job(index);
    } catch (...) {
      std::call_once(once, [&] { first = std::current_exception(); });
      next = count;
    }
  };
  {
    Workers workers;
    for (std::size_t more = 1; more < std::min(count, Workers::kMostThreads); ++more) {
      workers.submit(drain);
    }
    drain();
  }
  if (first) std::rethrow_exception(first);
}

}  // namespace rackform
