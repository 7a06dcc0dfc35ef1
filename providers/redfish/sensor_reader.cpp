#include "providers/redfish/sensor_reader.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <exception>

#include "providers/redfish/leaks.hpp"

namespace rackform::redfish {

using Reading = Sensors::Reading;

std::vector<Reading> SensorReader::read(Bmc& bmc) {
  std::vector<Reading> readings;
  const auto alarmed = [&] {
    return std::ranges::any_of(readings, [](const Reading& one) { return !one.alarm.empty(); });
  };
  // An alarm is never lost to a failure elsewhere.
  std::exception_ptr failure;
  for (const auto part : {&SensorReader::readLeaks, &SensorReader::readValues}) {
    try {
      (this->*part)(bmc, readings);
    } catch (const Error&) {
      if (!failure) failure = std::current_exception();
    }
  }
  if (failure && !alarmed()) std::rethrow_exception(failure);
  return readings;
}

void SensorReader::readLeaks(Bmc& bmc, std::vector<Reading>& readings) {
  const auto detectors = readLeakDetectors(bmc);
  for (const auto& detector : detectors) {
    readings.push_back({.kind = Reading::Kind::Leak,
                        .name = detector.name,
                        .alarm = detector.dry() ? "" : "reads " + detector.state});
  }
  leakDetectors_ = std::max(leakDetectors_, detectors.size());
  if (detectors.size() < leakDetectors_) {
    throw Unreachable(
        fmt::format("the BMC shows {} of its {} leak detectors", detectors.size(), leakDetectors_),
        {});
  }
}

void SensorReader::readValues(Bmc& bmc, std::vector<Reading>& readings) {
  if (!map_ || (map_->expires && bmc.context().clock.now() >= *map_->expires)) {
    map_ = findSensors(bmc);
  }
  std::map<std::string, SummaryValue> summarized;
  for (const auto& uri : map_->summaries)
    summarized.merge(valuesInSummary(findIfWorking(bmc, uri)));

  for (const auto& sensor : map_->sensors) {
    const auto found = summarized.find(sensor.uri);
    const bool askItself =
        found == summarized.end() || (found->second.stale && found->second.value);
    const auto value = askItself ? valueIn(findIfWorking(bmc, sensor.uri)) : found->second.value;
    if (value) readings.push_back(sensor.reading(*value));
  }
  for (const auto& uri : map_->thermals) {
    const auto thermal = bmc.get(uri);
    for (const JsonView entry : JsonView(thermal)["Temperatures"].items()) {
      if (const auto value = valueIn(entry))
        readings.push_back(temperatureSensor(entry).reading(*value));
    }
  }
  if (std::ranges::count(readings, Reading::Kind::Temperature, &Reading::kind) == 0) {
    map_.reset();
    throw Error("the BMC shows no temperature, so the tray cannot be watched under load");
  }
}

}  // namespace rackform::redfish
