#pragma once

// In-memory devices, and the log of every write that they saw.

#include <functional>
#include <map>
#include <mutex>
#include <string>
#include <vector>

#include "engine/contract/provider.hpp"

namespace rackform::testing {

using Lines = std::vector<std::string>;

/// Keys with a meaning of their own. Any other is a plain setting, which starts out empty.
inline constexpr const char* kPower = "power";      // "on" brings what awaits a reboot into effect.
inline constexpr const char* kAux = "aux";          // Brings everything staged into effect.
inline constexpr const char* kRestart = "restart";  // Likewise, what awaits a BMC restart.
inline constexpr const char* kDrained = "drained";

struct Write {
  std::string device;
  std::string key;
  std::string value;
  Activation activation = Activation::None;
  Time began;
  Time ends;

  std::string text() const { return key + "=" + value; }
};

struct FakeDevice {
  Values live{{kPower, "on"}, {kDrained, "no"}};
  std::map<std::string, Write> staged;
  std::vector<Write> running;
  Time poweredOnAt;

  bool dead = false;  // Its scheduler, which is elsewhere, still answers.
  std::string leak;   // It blocks every write but an emergency's.
  PowerControl::Flashing flashing;
  std::map<std::string, int> drops;  // How many more writes to a key are accepted and ignored.

  void finishWritesDue(Time now);
};

/// Tests use its members between runs, and from `onCall`.
class World {
 public:
  VirtualClock clock{Time(std::chrono::hours(1000))};
  std::vector<Write> log;
  /// Called under the lock, before each check and start. What it throws, the provider throws.
  std::function<void(std::string_view call, const Step& step)> onCall;
  std::mutex mutex;

  /// The device as it is at this time.
  FakeDevice& operator[](const std::string& device);

  /// "key=value", in order.
  Lines seenBy(const std::string& device) const;
  std::vector<Write> writesOf(const std::string& text) const;
  /// The devices that saw it, sorted.
  Lines whoSaw(const std::string& text) const;
  /// Throws unless the device saw it exactly once.
  Write only(const std::string& device, const std::string& text) const;
  /// For each time that a device was drained: from then until it was released, or last written to.
  std::vector<Write> outages() const;

 private:
  std::map<std::string, FakeDevice> devices_;
};

/// "r1" for "r1-c01".
std::string rackOf(const std::string& device);
/// The most of these that overlap at any time, and the most racks that they are then in.
std::size_t mostAtOnce(const std::vector<Write>& writes);
std::size_t mostRacksAtOnce(const std::vector<Write>& writes);

}  // namespace rackform::testing
