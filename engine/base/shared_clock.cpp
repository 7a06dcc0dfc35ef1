#include "engine/base/shared_clock.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cmath>
#include <cstdint>
#include <limits>
#include <mutex>
#include <set>
#include <thread>

#include "engine/base/error.hpp"
#include "engine/base/files.hpp"

namespace rackform {
namespace {

using SharedMillis = std::atomic<std::int64_t>;
using RealMillis = std::chrono::duration<double, std::milli>;

constexpr std::int64_t kClockFormat = 1;
constexpr std::size_t kMaxDrivers = 256;
constexpr std::int64_t kVacantSeat = 0;
constexpr std::int64_t kBusySeat = -1;

/// The file's content. Any process may be killed between two stores, so each store leaves it valid.
struct ClockPage {
  struct Pace {
    std::atomic<double> rate;  // 0 for virtual time.
    SharedMillis origin;
    std::atomic<double> steadyOrigin;
  };

  SharedMillis format;
  SharedMillis reached;  // The latest time that anyone has read or jumped to.
  SharedMillis reachedAtWall;
  std::array<Pace, 2> paces;  // A new pace is written beside the current one, then switched to.
  std::atomic<std::size_t> currentPace;
  std::array<SharedMillis, kMaxDrivers> seats;  // Vacant, busy, or an idle driver's deadline.
};
static_assert(SharedMillis::is_always_lock_free && std::atomic<double>::is_always_lock_free);

double steadyMillis() {
  return RealMillis(std::chrono::steady_clock::now().time_since_epoch()).count();
}

std::string describePace(double rate) {
  return rate == 0 ? "virtual time" : fmt::format("time scale {}", rate);
}

/// A driver holds a lock on the byte numbered like its seat, which the kernel drops when it dies.
/// The byte after those guards the taking of seats.
class SharedClock final : public Clock {
 public:
  explicit SharedClock(const std::filesystem::path& file)
      : name_(file.string()), file_(openFile(file, O_RDWR | O_CREAT)) {
    lock(kMaxDrivers, F_WRLCK);
    errno = ::posix_fallocate(file_.number(), 0, sizeof(ClockPage));
    if (errno != 0) throw systemError("cannot write " + name_);
    void* memory =
        ::mmap(nullptr, sizeof(ClockPage), PROT_READ | PROT_WRITE, MAP_SHARED, file_.number(), 0);
    if (memory == MAP_FAILED) throw systemError("cannot map " + name_);
    page_.reset(static_cast<ClockPage*>(memory));
    if (page_->format == 0) {
      page_->reached = page_->reachedAtWall = wallTime().time_since_epoch().count();
      page_->format = kClockFormat;
    }
    if (page_->format != kClockFormat) throw Error(name_ + " is not a clock of this version");
    lock(kMaxDrivers, F_UNLCK);
  }

  ~SharedClock() override {
    if (!seat_) return;
    now();
    page_->seats.at(*seat_) = kVacantSeat;
  }

  void drive(double rate) {
    lock(kMaxDrivers, F_WRLCK);
    std::optional<std::size_t> vacant;
    bool alone = true;
    for (std::size_t seat = 0; seat < kMaxDrivers; ++seat) {
      if (page_->seats.at(seat) != kVacantSeat && lockedByOther(seat)) {
        alone = false;
        continue;
      }
      page_->seats.at(seat) = kVacantSeat;
      if (!vacant && !lockedByOther(seat)) vacant = seat;
    }
    if (!vacant) throw Error("too many commands are using " + name_);
    if (alone) resume(rate);
    if (pace().rate != rate) {
      throw Error(fmt::format("another command is running this simulated site on {}, not {}",
                              describePace(pace().rate), describePace(rate)));
    }
    page_->seats.at(*vacant) = kBusySeat;
    lock(*vacant, F_WRLCK);
    seat_ = vacant;
    lock(kMaxDrivers, F_UNLCK);
  }

  Time now() const override {
    const auto& current = pace();
    reach(current.origin + std::llround((steadyMillis() - current.steadyOrigin) * current.rate));
    page_->reachedAtWall = wallTime().time_since_epoch().count();
    return Time(Duration(page_->reached));
  }

  Duration realTimeUntil(Time deadline) const override {
    const Duration left = deadline - now();
    if (left <= Duration{0}) return Duration{0};
    const double rate = pace().rate;
    if (rate == 0 || deadline == Time::max()) return Duration::max();
    return std::chrono::ceil<Duration>(left / rate);
  }

  void idleUntil(Time deadline, Duration patience) override {
    if (pace().rate != 0) {
      std::this_thread::sleep_for(std::min(realTimeUntil(deadline), patience));
      return;
    }
    if (deadline <= now()) return;
    const double giveUp = steadyMillis() + static_cast<double>(patience.count());
    setIdle(deadline, true);
    for (std::chrono::microseconds pause{50};; pause = std::min(pause * 2, kLongestPause)) {
      if (seat_) jumpIfAllIdle();
      if (now() >= deadline || steadyMillis() >= giveUp) break;
      std::this_thread::sleep_for(pause);
    }
    setIdle(deadline, false);
  }

 private:
  static constexpr std::chrono::microseconds kLongestPause{2000};

  struct Unmap {
    void operator()(ClockPage* page) const { ::munmap(page, sizeof(ClockPage)); }
  };

  static struct flock byteLock(std::size_t byte, short type) {
    return {.l_type = type, .l_whence = SEEK_SET, .l_start = static_cast<off_t>(byte), .l_len = 1};
  }

  void lock(std::size_t byte, short type) const {
    auto request = byteLock(byte, type);
    while (::fcntl(file_.number(), F_OFD_SETLKW, &request) != 0) {
      if (errno != EINTR) throw systemError("cannot lock " + name_);
    }
  }

  bool lockedByOther(std::size_t byte) const {
    auto request = byteLock(byte, F_WRLCK);
    return ::fcntl(file_.number(), F_OFD_GETLK, &request) != 0 || request.l_type != F_UNLCK;
  }

  const ClockPage::Pace& pace() const { return page_->paces.at(page_->currentPace % 2); }

  void reach(std::int64_t time) const {
    std::int64_t seen = page_->reached;
    while (seen < time && !page_->reached.compare_exchange_weak(seen, time)) {
    }
  }

  void resume(double rate) {
    const std::int64_t pause = wallTime().time_since_epoch().count() - page_->reachedAtWall;
    auto& next = page_->paces.at((page_->currentPace + 1) % 2);
    next.rate = rate;
    next.origin = page_->reached + std::max<std::int64_t>(pause, 0);
    next.steadyOrigin = steadyMillis();
    ++page_->currentPace;
    now();
  }

  void setIdle(Time deadline, bool idle) {
    if (!seat_) return;
    const std::scoped_lock guard(mutex_);
    if (idle) {
      deadlines_.insert(deadline);
    } else {
      deadlines_.erase(deadlines_.find(deadline));
    }
    page_->seats.at(*seat_) =
        deadlines_.empty() ? kBusySeat : deadlines_.begin()->time_since_epoch().count();
  }

  /// A driver whose deadline has come but who has not yet woken holds time at that deadline.
  void jumpIfAllIdle() const {
    constexpr auto kNever = std::numeric_limits<std::int64_t>::max();
    std::int64_t earliest = kNever;
    for (std::size_t seat = 0; seat < kMaxDrivers; ++seat) {
      const std::int64_t deadline = page_->seats.at(seat);
      if (deadline == kVacantSeat || (seat != seat_ && !lockedByOther(seat))) continue;
      if (deadline == kBusySeat) return;
      earliest = std::min(earliest, deadline);
    }
    if (earliest != kNever) reach(earliest);
  }

  std::string name_;
  Descriptor file_;
  std::unique_ptr<ClockPage, Unmap> page_;
  std::optional<std::size_t> seat_;  // A follower has none.
  std::mutex mutex_;
  std::multiset<Time> deadlines_;  // Of this process's idle threads.
};

}  // namespace

std::unique_ptr<Clock> driveSharedClock(const std::filesystem::path& file,
                                        std::optional<double> rate) {
  if (rate && !(std::isfinite(*rate) && *rate > 0)) throw Error("a time scale must be above 0");
  auto clock = std::make_unique<SharedClock>(file);
  clock->drive(rate.value_or(0));
  return clock;
}

std::unique_ptr<Clock> followSharedClock(const std::filesystem::path& file) {
  return std::make_unique<SharedClock>(file);
}

}  // namespace rackform
