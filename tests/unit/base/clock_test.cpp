#include "engine/base/clock.hpp"

#include <doctest/doctest.h>

namespace rackform {
namespace {

TEST_CASE("virtual time jumps forward when idle, and never back") {
  const Time start(std::chrono::hours(1));
  const Time later = start + std::chrono::minutes(11);
  VirtualClock clock(start);
  CHECK(clock.realTimeUntil(later) == Duration::max());
  clock.idleUntil(later, {});
  CHECK(clock.now() == later);
  CHECK(clock.realTimeUntil(later) == Duration(0));
  clock.idleUntil(start, {});
  CHECK(clock.now() == later);
}

TEST_CASE("a scaled clock divides every wait") {
  ScaledClock clock(360'000);
  const Time deadline = clock.now() + std::chrono::hours(1);
  CHECK(clock.realTimeUntil(deadline) <= Duration(10));
  clock.idleUntil(deadline, std::chrono::minutes(1));
  CHECK(clock.now() >= deadline);
}

TEST_CASE("a real clock stops idling when its patience ends") {
  ScaledClock clock;
  const Time deadline = clock.now() + std::chrono::minutes(1);
  clock.idleUntil(deadline, Duration(1));
  CHECK(clock.now() < deadline);
}

}  // namespace
}  // namespace rackform
