#pragma once

#include <string>
#include <vector>

#include "providers/redfish/bmc.hpp"

namespace rackform::redfish {

struct LeakDetector {
  std::string name;
  std::string state;  // "nothing" if it gives none.

  /// One that is neither is broken, which forbids changes but is no reason to cut the power.
  bool dry() const { return state == "OK"; }
  bool wet() const { return state == "Warning" || state == "Critical"; }
};

/// Empty for a device that is not known to have one.
std::string leakChassisUri(Bmc& bmc);

/// Of a tray or a cooling unit. If `brief`, a switch tray's aggregate is enough while it is dry.
std::vector<LeakDetector> readLeakDetectors(Bmc& bmc, bool brief = false);

/// As Facts::leak.
std::string leaksAmong(const std::vector<LeakDetector>& detectors);

}  // namespace rackform::redfish
