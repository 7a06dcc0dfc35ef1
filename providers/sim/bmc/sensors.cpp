// Sensors, and the resources that repeat their readings in bulk.

#include <fmt/format.h>

#include <algorithm>

#include "providers/sim/bmc/call.hpp"
#include "providers/sim/bmc/tray_sensors.hpp"

namespace rackform::sim {
namespace {

std::vector<Sensor> sensorsOf(const Call& call) {
  const Profile& profile = call.machine.profile();
  requireFound(call, std::ranges::count(profile.chassis, call.ids[0], &Board::id) == 1);
  return readSensors(call.machine, call.ids[0]);
}

json::value readingOf(const Sensor& sensor) {
  return sensor.reading ? json::value(*sensor.reading) : json::value();
}

const char* healthOf(const Sensor& sensor) {
  if (!sensor.limits || !sensor.reading) return "OK";
  const auto passes = [&](std::optional<double> limit) {
    return limit && (sensor.margin ? *sensor.reading < *limit : *sensor.reading > *limit);
  };
  if (passes(sensor.limits->critical) || passes(sensor.limits->fatal)) return "Critical";
  return passes(sensor.limits->caution) ? "Warning" : "OK";
}

json::object thresholdsOf(const Limits& limits, const std::string& side) {
  json::object thresholds{{side + "Caution", json::object{{"Reading", limits.caution}}}};
  if (limits.critical) thresholds[side + "Critical"] = json::object{{"Reading", *limits.critical}};
  if (limits.fatal) thresholds[side + "Fatal"] = json::object{{"Reading", *limits.fatal}};
  return thresholds;
}

Reply listSensors(const Call& call) {
  std::vector<std::string> ids;
  for (auto& sensor : sensorsOf(call)) ids.push_back(std::move(sensor.id));
  return collection(call, "Sensor", ids);
}

Reply getSensor(const Call& call) {
  const auto sensors = sensorsOf(call);
  const auto sensor = std::ranges::find(sensors, call.ids[1], &Sensor::id);
  requireFound(call, sensor != sensors.end());
  std::string name = sensor->id;
  std::ranges::replace(name, '_', ' ');
  json::object fields{{"Name", name},
                      {"Reading", readingOf(*sensor)},
                      {"ReadingType", sensor->watts ? "Power" : "Temperature"},
                      {"ReadingUnits", sensor->watts ? "W" : "Cel"},
                      {"Status", healthStatus(healthOf(*sensor))}};
  if (sensor->context != nullptr) fields["PhysicalContext"] = sensor->context;
  if (sensor->margin && call.ids[0].starts_with("HGX_GPU_")) fields["ReadingBasis"] = "Headroom";
  if (sensor->limits) {
    fields["Thresholds"] = thresholdsOf(*sensor->limits, sensor->margin ? "Lower" : "Upper");
  }
  return resource(call, "Sensor.v1_7_0", fields);
}

std::string sensorUri(const std::string& chassis, const Sensor& sensor) {
  return uriOf("Chassis/" + chassis + "/Sensors/" + sensor.id);
}

json::object excerptOf(const std::string& chassis, const Sensor& sensor) {
  return {{"DataSourceUri", sensorUri(chassis, sensor)}, {"Reading", readingOf(sensor)}};
}

Reply getThermalMetrics(const Call& call) {
  requireFound(call, call.machine.profile().computeTray);
  json::array readings;
  for (const auto& sensor : sensorsOf(call)) {
    if (sensor.watts) continue;
    json::object excerpt = excerptOf(call.ids[0], sensor);
    excerpt["DeviceName"] = sensor.id;
    readings.emplace_back(std::move(excerpt));
  }
  return resource(call, "ThermalMetrics.v1_0_0", {{"TemperatureReadingsCelsius", readings}});
}

Reply getEnvironmentMetrics(const Call& call) {
  requireFound(call, call.machine.profile().computeTray);
  const auto sensors = sensorsOf(call);
  Reply metrics = resource(call, "EnvironmentMetrics.v1_3_0", {});
  if (std::ranges::count(sensors, true, &Sensor::watts) == 1) {
    metrics.body["PowerWatts"] =
        excerptOf(call.ids[0], *std::ranges::find(sensors, true, &Sensor::watts));
  }
  return metrics;
}

/// The HMC reports on its sensors. Only the GB300 tray's BMC reports on its own.
std::vector<std::string> reportsOf(const Call& call) {
  requireFound(call, call.machine.profile().computeTray);
  std::vector<std::string> ids{"HGX_PlatformEnvironmentMetrics_0"};
  if (call.machine.description().hardware == Hardware::Gb300Tray) {
    ids.emplace_back("PlatformEnvironmentMetrics_0");
  }
  return ids;
}

Reply getTelemetryService(const Call& call) {
  reportsOf(call);
  return resource(call, "TelemetryService.v1_2_1",
                  {{"MetricReports", linkTo("TelemetryService/MetricReports")}});
}

Reply listMetricReports(const Call& call) {
  return collection(call, "MetricReport", reportsOf(call));
}

Reply getMetricReport(const Call& call) {
  requireFound(call, std::ranges::count(reportsOf(call), call.ids[0]) == 1);
  const std::string time = redfishTime(call.machine.now());
  json::array values;
  for (const auto& [chassis, sensors] : readSensors(call.machine)) {
    if (onHmc(chassis) != onHmc(call.ids[0])) continue;
    for (const auto& sensor : sensors) {
      json::object& value = values.emplace_back(json::object()).as_object();
      value["MetricProperty"] = sensorUri(chassis, sensor);
      value["MetricValue"] = sensor.reading ? fmt::format("{:.6f}", *sensor.reading) : "nan";
      value["Timestamp"] = time;
    }
  }
  Reply report = resource(call, "MetricReport.v1_4_2", {});
  report.body["MetricValues"] = std::move(values);
  return report;
}

}  // namespace

Routes sensorRoutes() {
  return {{"GET", "Chassis/*/Sensors", listSensors},
          {"GET", "Chassis/*/Sensors/*", getSensor},
          {"GET", "Chassis/*/ThermalSubsystem/ThermalMetrics", getThermalMetrics},
          {"GET", "Chassis/*/EnvironmentMetrics", getEnvironmentMetrics},
          {"GET", "TelemetryService", getTelemetryService},
          {"GET", "TelemetryService/MetricReports", listMetricReports},
          {"GET", "TelemetryService/MetricReports/*", getMetricReport}};
}

}  // namespace rackform::sim
