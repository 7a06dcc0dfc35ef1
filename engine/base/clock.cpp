#include "engine/base/clock.hpp"

#include <algorithm>
#include <thread>

namespace rackform {

Time wallTime() {
  return std::chrono::time_point_cast<Duration>(std::chrono::system_clock::now());
}

ScaledClock::ScaledClock(double rate) : rate_(rate) {}

Time ScaledClock::now() const {
  const auto elapsed = std::chrono::steady_clock::now() - started_;
  return origin_ + std::chrono::duration_cast<Duration>(elapsed * rate_);
}

Duration ScaledClock::realTimeUntil(Time deadline) const {
  return std::max(Duration{0}, std::chrono::ceil<Duration>((deadline - now()) / rate_));
}

void ScaledClock::idleUntil(Time deadline, Duration patience) {
  std::this_thread::sleep_for(std::min(realTimeUntil(deadline), patience));
}

Duration VirtualClock::realTimeUntil(Time deadline) const {
  return deadline <= now() ? Duration{0} : Duration::max();
}

void VirtualClock::idleUntil(Time deadline, Duration /*patience*/) {
  Time seen = now_.load();
  while (seen < deadline && !now_.compare_exchange_weak(seen, deadline)) {
  }
}

}  // namespace rackform
