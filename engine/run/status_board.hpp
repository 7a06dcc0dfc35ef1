#pragma once

#include <string>

#include "engine/plan/schedule.hpp"
#include "engine/run/environment.hpp"

namespace rackform {

/// The phase that stands for an outcome.
DeviceStatus statusAfter(const Verdict& verdict);

/// Keeps each device's status in the store while a plan runs, so that others can read it.
class StatusBoard {
 public:
  /// Marks the plan's targets as waiting for their turn. Devices in `foreign` belong to another
  /// apply, and are left to it.
  StatusBoard(const Environment& environment, const Plan& plan, std::set<std::string> foreign);

  void show(const Step& step, Phase phase, const std::string& detail);
  /// For a step that has ended: its targets are finished, or wait for what comes next.
  void settle(const Step& step, const Schedule& schedule);
  void disown(const Step& step);
  /// Writes what has changed, in one go.
  void flush();

 private:
  void set(const std::string& device, DeviceStatus status);

  const Environment& environment_;
  const Plan& plan_;
  std::set<std::string> foreign_;
  std::set<std::string> troubled_;  // They go on showing their trouble.
  std::map<std::string, int> waves_;
  Statuses changed_;
};

}  // namespace rackform
