#pragma once

// Whether trays may be loaded, and stay so.

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "engine/run/environment.hpp"

namespace rackform::burn_in {

/// The tool of a trial that a breach has stopped.
inline constexpr const char* kSensorsTool = "sensors";

/// Empty if its GPUs are idle.
std::string whyBusy(const HostReader::Host& host);

struct Breach {
  enum class Kind : std::uint8_t { Limit, Leak, Blind };

  Kind kind = Kind::Limit;
  std::string text;
};

/// Pure. Raises the peaks, and returns the gravest breach if there is one.
std::optional<Breach> weighReadings(const std::vector<Sensors::Reading>& readings,
                                    const Watch& watch, SensorPeaks& peaks);

/// For the trays of one job.
class LoadWatch {
 public:
  /// Reads their sensors if it is time to. A BMC that stays silent is a breach too: load that
  /// nobody can watch is stopped.
  std::map<std::string, Breach> look(const std::vector<std::string>& trays,
                                     const Environment& environment);

  const std::map<std::string, SensorPeaks>& peaks() const { return peaks_; }

 private:
  std::optional<Time> lastLook_;
  std::map<std::string, SensorPeaks> peaks_;
  std::map<std::string, Time> silentSince_;
};

}  // namespace rackform::burn_in
