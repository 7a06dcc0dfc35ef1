#include "providers/redfish/sensor_values.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "engine/base/text.hpp"
#include "providers/redfish/bmc.hpp"
#include "providers/redfish/link.hpp"

namespace rackform::redfish {
namespace {

using Kind = Sensors::Reading::Kind;

/// `side` is "Upper" or "Lower".
std::vector<double> criticalThresholds(JsonView resource, const std::string& side) {
  std::vector<double> found;
  for (const std::string level : {"Critical", "CriticalUser", "Fatal"}) {
    auto threshold = deviceNumber(resource["Thresholds"][side + level]["Reading"]);
    if (!threshold) threshold = deviceNumber(resource[side + "Threshold" + level]);
    if (threshold) found.push_back(*threshold);
  }
  return found;
}

/// An upper threshold of zero is one that was never set.
std::optional<double> upperLimit(JsonView resource) {
  auto thresholds = criticalThresholds(resource, "Upper");
  std::erase_if(thresholds, [](double threshold) { return threshold <= 0; });
  return thresholds.empty() ? std::nullopt : std::optional(std::ranges::min(thresholds));
}

bool isNamedAsMargin(const std::string& name) {
  const auto lower = lowercase(name);
  return std::ranges::any_of(std::array{"tlimit", "templimit", "margin"}, [&](const char* word) {
    return lower.find(word) != std::string::npos;
  });
}

}  // namespace

Sensors::Reading Sensor::reading(double value) const {
  Sensors::Reading read{.kind = kind, .name = name};
  if (!margin) read.value = value;
  if (critical && (margin ? value <= *critical : value >= *critical)) {
    read.alarm = fmt::format("{0} {1:.1f} {3}, and its critical threshold is {2:g} {3}",
                             margin ? "has a margin of" : "reads", value, *critical,
                             kind == Kind::Power ? "W" : "C");
  }
  return read;
}

bool isTemperature(JsonView sensor) {
  return sensor["ReadingType"].view() == "Temperature" || sensor["ReadingUnits"].view() == "Cel";
}

Sensor temperatureSensor(JsonView resource) {
  Sensor sensor{.uri = linkIn(resource),
                .name = deviceText(resource[resource["Id"].exists() ? "Id" : "Name"]),
                .critical = upperLimit(resource)};
  const auto lower = criticalThresholds(resource, "Lower");
  const auto floor = lower.empty() ? std::nullopt : std::optional(std::ranges::max(lower));
  sensor.margin = resource["ReadingBasis"].view() == "Headroom" || isNamedAsMargin(sensor.name) ||
                  (!sensor.critical && floor.value_or(0) < 0);
  if (sensor.margin) sensor.critical = floor;
  return sensor;
}

Sensor powerSensor(const std::string& uri, JsonView resource) {
  const bool isSensor = resource["Reading"].value() != nullptr;
  return {.uri = uri,
          .name = isSensor ? deviceText(resource["Id"]) : "Power",
          .kind = Kind::Power,
          .critical = upperLimit(resource)};
}

std::optional<double> valueIn(JsonView resource) {
  const auto state = resource["Status"]["State"].view();
  if (state == "Absent" || state == "Disabled" || state.ends_with("Offline")) return std::nullopt;
  const auto& controls = resource["PowerControl"].items();
  for (const JsonView value :
       {resource["Reading"], resource["ReadingCelsius"], resource["PowerWatts"]["Reading"],
        controls.empty() ? JsonView() : JsonView(controls.front())["PowerConsumedWatts"]}) {
    if (value.exists()) return deviceNumber(value);
  }
  return std::nullopt;
}

std::map<std::string, SummaryValue> valuesInSummary(JsonView summary) {
  std::map<std::string, SummaryValue> values;
  for (const JsonView metric : summary["MetricValues"].items()) {
    auto uri = metric["MetricProperty"].view();
    // Any other fragment names another property of the sensor, such as its peak.
    if (uri.ends_with("#/Reading")) uri.remove_suffix(std::string_view("#/Reading").size());
    values[std::string(uri)] = {
        deviceNumber(metric["MetricValue"]),
        metric["Oem"]["Nvidia"]["MetricValueStale"].boolean().value_or(false)};
  }
  for (const JsonView excerpt : summary["TemperatureReadingsCelsius"].items()) {
    values[excerpt["DataSourceUri"].text()] = {deviceNumber(excerpt["Reading"])};
  }
  values.erase("");
  return values;
}

}  // namespace rackform::redfish
