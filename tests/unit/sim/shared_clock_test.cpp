#include "engine/base/shared_clock.hpp"

#include <doctest/doctest.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <thread>

#include "engine/base/error.hpp"
#include "tests/unit/sim/scratch_folder.hpp"

namespace rackform::sim {

using namespace std::chrono_literals;

TEST_CASE("virtual time jumps for its only driver, and a later one goes on from there") {
  const ScratchFolder folder;
  auto driver = driveSharedClock(folder.path / "clock", {});
  const auto follower = followSharedClock(folder.path / "clock");
  const Time deadline = driver->now() + 24h;
  CHECK(driver->realTimeUntil(deadline) == Duration::max());
  follower->idleUntil(deadline, 0ms);
  CHECK(driver->now() == deadline - 24h);
  driver->idleUntil(deadline, 0ms);
  CHECK(follower->now() == deadline);

  driver.reset();
  std::this_thread::sleep_for(20ms);  // Real time between commands counts.
  const Time resumed = driveSharedClock(folder.path / "clock", {})->now();
  CHECK(resumed >= deadline + 19ms);
  CHECK(resumed < deadline + 1min);
}

TEST_CASE("virtual time waits for every driver, and stops at the earliest deadline") {
  const ScratchFolder folder;
  const auto early = driveSharedClock(folder.path / "clock", {});
  const auto late = driveSharedClock(folder.path / "clock", {});
  const Time start = early->now();
  late->idleUntil(start + 2h, 5ms);
  CHECK(late->now() == start);

  const std::jthread waiter([&] { late->idleUntil(start + 2h, 1min); });
  early->idleUntil(start + 1h, 1min);
  CHECK(early->now() == start + 1h);
  early->idleUntil(start + 2h, 1min);
  CHECK(early->now() == start + 2h);
}

TEST_CASE("a killed driver holds nothing back") {
  const ScratchFolder folder;
  const auto clock = driveSharedClock(folder.path / "clock", {});
  const pid_t child = ::fork();
  REQUIRE(child >= 0);
  if (child == 0) {
    const auto busy = driveSharedClock(folder.path / "clock", {});
    ::raise(SIGSTOP);
    ::_exit(0);
  }
  ::waitpid(child, nullptr, WUNTRACED);
  const Time deadline = clock->now() + 1h;
  clock->idleUntil(deadline, 0ms);
  CHECK(clock->now() < deadline);
  ::kill(child, SIGKILL);
  ::waitpid(child, nullptr, 0);
  clock->idleUntil(deadline, 0ms);
  CHECK(clock->now() == deadline);
}

TEST_CASE("a clock has one rate at a time") {
  const ScratchFolder folder;
  auto fast = driveSharedClock(folder.path / "clock", 3'600'000);
  const Time deadline = fast->now() + 5h;
  CHECK(fast->realTimeUntil(deadline) <= 5ms);
  fast->idleUntil(deadline, 1min);
  CHECK(fast->now() >= deadline);
  CHECK_THROWS_AS(driveSharedClock(folder.path / "clock", {}), Error);
  CHECK_THROWS_AS(driveSharedClock(folder.path / "clock", 2), Error);
  fast.reset();
  CHECK(driveSharedClock(folder.path / "clock", {})->now() >= deadline);
}

}  // namespace rackform::sim
