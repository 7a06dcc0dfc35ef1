#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "providers/redfish/sensor_map.hpp"

namespace rackform::redfish {

/// One tray's sensors, from one reading to the next. It outlives a login.
class SensorReader {
 public:
  /// See Sensors::readSensors.
  std::vector<Sensors::Reading> read(Bmc& bmc);

 private:
  void readLeaks(Bmc& bmc, std::vector<Sensors::Reading>& readings);
  void readValues(Bmc& bmc, std::vector<Sensors::Reading>& readings);

  std::optional<SensorMap> map_;
  std::size_t leakDetectors_ = 0;  // The most that it has shown.
};

}  // namespace rackform::redfish
