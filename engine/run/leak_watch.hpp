#pragma once

// The one action that overrides every hold, lease, budget and flash.

#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "engine/run/environment.hpp"

namespace rackform {

/// Hold::by of a leak that a plan, a run or an operator has found, and of one that burn-in has.
inline constexpr const char* kLeakWatch = "leak detection";
inline constexpr const char* kLeakUnderLoad = "burn-in";

/// Such a hold keeps load off the device's whole rack, and only `release` lifts it.
bool isForLeak(const Hold& hold);
/// Returns false if it is held for a leak already. A person's reason is kept in the new one.
bool holdForLeak(const std::string& device, const std::string& detectors, Store& store, Time now);

/// Whether a leak stops it: the others would take what they feed down with them.
bool stopsAlone(const Device& device);
/// Pure. Empty unless it stops alone.
std::optional<Step> emergencyStop(const Device& device, const Providers& providers);

/// Answers the leaks that a run is the first to see, once for each device. Any thread may call it.
class LeakWatch {
 public:
  explicit LeakWatch(const Environment& environment) : environment_(environment) {}

  /// If these show a leak, the device is held before this returns.
  void notice(const std::string& device, const Facts& facts);
  /// Reads the device if the step gave up over a detector, which may be wet or only broken.
  void noticeEnd(const Step& step, const Verdict& verdict);

  /// The steps that the run is to add: they report each hold, and power off where the site asks.
  std::vector<Step> takeSteps();

 private:
  const Environment& environment_;
  std::mutex mutex_;
  std::set<std::string> answered_;
  std::vector<Step> steps_;
};

}  // namespace rackform
