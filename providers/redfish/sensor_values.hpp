#pragma once

// What the resources that hold sensors' values mean. Pure.

#include <map>
#include <optional>
#include <string>

#include "engine/base/json.hpp"
#include "engine/contract/capabilities.hpp"

namespace rackform::redfish {

struct Sensor {
  std::string uri;
  std::string name;
  Sensors::Reading::Kind kind = Sensors::Reading::Kind::Temperature;
  bool margin = false;  // It counts down as the part heats up.
  std::optional<double> critical;

  Sensors::Reading reading(double value) const;
};

bool isTemperature(JsonView sensor);

/// From a Sensor resource, or an entry of the older Thermal.
Sensor temperatureSensor(JsonView resource);
/// From a Sensor resource, an EnvironmentMetrics or the older Power.
Sensor powerSensor(const std::string& uri, JsonView resource);

/// From any of those. Unset if it has none, or is absent or offline.
std::optional<double> valueIn(JsonView resource);

struct SummaryValue {
  std::optional<double> value;
  bool stale = false;
};

/// A metric report's or a ThermalMetrics' values, by the URI of each sensor.
std::map<std::string, SummaryValue> valuesInSummary(JsonView summary);

}  // namespace rackform::redfish
