#pragma once

// Between a tray's hardware and what its host is running.

#include <string>

namespace rackform::sim {

struct TrayLoad {
  double level = 0;         // From 0, idle, to 1, all GPUs at their power limit.
  bool overheats = false;   // One GPU is badly cooled.
  bool sprangLeak = false;  // Under this load or an earlier one.
};

class HostActivity {
 public:
  HostActivity() = default;
  HostActivity(const HostActivity&) = delete;
  HostActivity& operator=(const HostActivity&) = delete;
  virtual ~HostActivity() = default;

  virtual TrayLoad load(const std::string& tray) = 0;
  /// The host goes down, and its jobs with it. False if it had none.
  virtual bool halt(const std::string& tray) = 0;
};

}  // namespace rackform::sim
