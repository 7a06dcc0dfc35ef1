#pragma once

// Answers to leaks before and after a run. LeakWatch answers those within one.

#include <map>
#include <string>

#include "engine/run/leak_watch.hpp"
#include "engine/workflows/floor/power_run.hpp"

namespace rackform::floor {

using rackform::emergencyStop;
using rackform::stopsAlone;

struct Leak {
  std::string detectors;
  bool on = true;  // Unless it is known to be off.
};

using Leaks = std::map<std::string, Leak>;  // By device.

Leaks leaksIn(const Scene& scene);
Leaks leaksIn(const Plan& plan);
/// For a saved plan, which may be days old: reads those of its devices that declare powerOffOnLeak.
Leaks readLeaksAgain(const Plan& plan, const Environment& environment);

/// The devices that a run gave up on for a leak, which it may have been the first to see.
Devices suspectedOfLeaks(const RunResult& result, const Inventory& inventory);

struct LeakResponse {
  Names held;  // Those that were not held for a leak before.
  Names poweredOff;
  Names leftOn;  // The site does not ask for more.
  std::map<std::string, Verdict> failed;

  bool acted() const { return !held.empty() || !poweredOff.empty() || !failed.empty(); }
};

/// Holds every one, and powers off at once those that are on and declare powerOffOnLeak, or, with
/// `asked`, all that are on. Not to be called from within a run.
LeakResponse containLeaks(const Leaks& leaks, bool asked, const Environment& environment,
                          const Execution& execution);

/// Makes a run's result say that these are held, or that their power-off has failed.
void addLeakTroubles(RunResult& result, const Leaks& leaks, const LeakResponse& response,
                     Store& store);

/// The cooling unit, and the trays that have no other and so must be powered off with it.
Names withWhatItCools(const Device& unit, const Inventory& inventory);

}  // namespace rackform::floor
