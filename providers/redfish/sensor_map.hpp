#pragma once

// Where a tray's sensors are, and their thresholds: what need not be asked at every reading.

#include <optional>
#include <string>
#include <vector>

#include "providers/redfish/bmc.hpp"
#include "providers/redfish/sensor_values.hpp"

namespace rackform::redfish {

struct SensorMap {
  std::vector<Sensor> sensors;
  /// Metric reports and ThermalMetrics, each of which gives the values of many sensors.
  std::vector<std::string> summaries;
  /// The older Thermal resources, which bring their thresholds with them.
  std::vector<std::string> thermals;
  /// Set if some sensors may not have shown themselves yet.
  std::optional<Time> expires;
};

/// Throws Error.
SensorMap findSensors(Bmc& bmc);

/// Like Bmc::find, but null for a 404 and for a resource that is broken, since one bad sensor must
/// not hide the others.
json::value findIfWorking(Bmc& bmc, const std::string& uri);

}  // namespace rackform::redfish
