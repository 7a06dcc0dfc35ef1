#pragma once

// The temperatures and power of a compute tray, which follow its host's load. IDs and thresholds
// are those of the captured trays; the readings under load are estimates.

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "providers/sim/bmc/machine.hpp"

namespace rackform::sim {

struct Limits {
  double caution;
  std::optional<double> critical;
  std::optional<double> fatal;
};

struct Sensor {
  std::string id;
  std::optional<double> reading;  // Left out while its part is off.
  const char* context = nullptr;
  std::optional<Limits> limits;
  bool watts = false;
  bool margin = false;  // It falls with heat, and its limits are lower ones.
};

/// By chassis. Empty for a device that is no compute tray.
std::map<std::string, std::vector<Sensor>> readSensors(const Machine& machine);
std::vector<Sensor> readSensors(const Machine& machine, const std::string& chassis);

/// The whole draw of a compute tray whose host is `on`, or is not.
double trayWatts(const Machine& machine, bool on);

}  // namespace rackform::sim
