#pragma once

// What a person means by switching some devices, and whether that is safe.

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "engine/plan/plan.hpp"
#include "engine/workflows/floor/scene.hpp"

namespace rackform::floor {

struct PowerRequest {
  enum class Action : std::uint8_t { On, Off, Cycle };

  Action action = Action::On;
  bool aux = false;  // A cycle takes the BMCs' power too: by the shelves, if they are named.
  /// No host is asked to shut down first, and a shelf or cooling unit that cannot be read is taken
  /// to be on.
  bool force = false;
  std::string reason;
};

struct PowerChoice {
  Devices down;
  Devices auxCycled;
  Devices up;
  /// Racks that have too few shelves on at some point, so that their BMCs may be gone.
  std::set<std::string> starved;
  Devices unpowered;  // What loses its power with those shelves, BMC and all.
  Devices uncooled;
  Devices stayOff;  // To be held, whether or not they can be switched now.
  Devices already;  // Those that are as asked.
  std::map<std::string, Verdict> obstacles;
  std::vector<Notice> notices;
};

/// Pure. The scene must show withSurroundings(named). Throws Error rather than take power or
/// coolant from a tray that may be running and is not named.
PowerChoice choosePower(const Devices& named, const PowerRequest& request, const Scene& scene,
                        const Site& site);

}  // namespace rackform::floor
