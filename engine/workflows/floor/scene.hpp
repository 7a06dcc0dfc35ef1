#pragma once

// What the devices and the state show just before a person's command is planned.

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "engine/run/environment.hpp"
#include "engine/workflows/floor/feeds.hpp"

namespace rackform::floor {

/// One device, as its management controller tells.
struct Sight {
  std::optional<Verdict> unread;  // Why it could not be read.
  Facts facts;
  std::string flash;  // What it is flashing, if it says that it is.
  /// Why it would not be started, or cannot be counted on though it is on. Known only of shelves,
  /// cooling units, and what is to be restarted.
  std::string unfit;

  bool serves() const { return is(Power::On) && unfit.empty(); }
  bool is(Power power) const { return facts.power == power; }
};

struct Scene {
  std::map<std::string, Sight> sights;
  std::map<std::string, Hold> holds;
  std::map<std::string, Lease> leases;  // Those of others.
  std::vector<StepRecord> openRecords;
  std::int64_t journalPosition = 0;
  Time now;

  const Sight& of(const Device& device) const { return sights.at(device.name); }
};

/// Reads only.
Sight lookAt(const Resource& resource, bool toRestart, const Environment& environment);
/// The same, side by side. Throws Error when interrupted.
Scene look(const Devices& devices, const Environment& environment, const Devices& toRestart = {});

}  // namespace rackform::floor
