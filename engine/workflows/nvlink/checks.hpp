#pragma once

// The steps that only read, and decide what follows.

#include <map>
#include <mutex>
#include <string>

#include "engine/workflows/nvlink/reading.hpp"

namespace rackform::nvlink {

/// For one command, from any thread.
class Checks {
 public:
  explicit Checks(const Environment& environment) : environment_(environment) {}

  Report arrange(const Step& step, const Attempt& attempt);
  /// Done if no process is on the tray's GPUs.
  Report idle(const std::string& tray) const;
  Report join(const Step& step);

 private:
  /// Whether the step may go on waiting for this, which it has been since it first asked.
  bool mayWait(const Step& step, const std::string& what, Duration atMost);
  std::optional<Report> awaitHost(const Step& step, const TrayReading& tray);
  std::optional<Report> awaitRack(const Step& step, const Attempt& attempt, RackReading& rack);
  void setStandings(const Step& step, const Attempt& attempt, RackReading& rack) const;
  std::string otherRackIn(const std::string& cluster, const std::string& rack);
  bool isOff(const Device& tray) const;
  std::vector<Step> restartOf(const Device& tray) const;

  const Environment& environment_;
  std::mutex mutex_;
  std::map<std::string, Time> waitingSince_;
  Values awaited_;   // By step, the host that it last waited for.
  Values clusters_;  // Their racks.
};

}  // namespace rackform::nvlink
