#include "providers/redfish/sensor_map.hpp"

#include <algorithm>
#include <set>

#include "engine/base/text.hpp"

namespace rackform::redfish {
namespace {

constexpr auto kSearchAgainAfter = std::chrono::minutes(5);

std::string lastSegment(std::string uri) {
  if (uri.ends_with('/')) uri.pop_back();
  return uri.substr(uri.rfind('/') + 1);
}

class SensorSearch {
 public:
  explicit SensorSearch(Bmc& bmc) : bmc_(bmc) {}

  SensorMap run() {
    auto chassis = bmc_.members(bmc_.rootLink("Chassis"), "ChassisType").value_or(Resources{});
    tolerating([&] { findReports(); });
    tolerating([&] { findPower(chassis); });
    std::erase_if(chassis, [&](JsonView one) { return takeThermal(one); });
    for (const JsonView one : chassis) tolerating([&] { findTemperatures(one); });

    // The GPUs' sensors come from a second controller, which starts later than the BMC.
    if (metFault_ || (bmc_.device().gpus > 0 && !sawGpu_)) {
      map_.expires = bmc_.context().clock.now() + kSearchAgainAfter;
    }
    map_.sensors.shrink_to_fit();
    return std::move(map_);
  }

 private:
  using Resources = std::vector<json::value>;

  template <typename Search>
  void tolerating(const Search& search) {
    try {
      search();
    } catch (const ServerFault&) {
      metFault_ = true;
    }
  }

  json::value below(JsonView parent, std::string_view name) {
    return bmc_.find(linkIn(parent[name])).value_or(nullptr);
  }

  json::value ifWorking(const std::string& uri) {
    json::value found;
    tolerating([&] { found = bmc_.find(uri).value_or(nullptr); });
    return found;
  }

  void addSummary(const std::string& uri, JsonView summary) {
    const auto values = valuesInSummary(summary);
    if (!values.empty()) map_.summaries.push_back(uri);
    for (const auto& value : values) summarized_.insert(value.first);
  }

  /// The other reports are large, and hold no temperatures.
  void findReports() {
    try {
      const auto service = below(bmc_.session().root(), "TelemetryService");
      for (const auto& uri : bmc_.memberUris(linkIn(JsonView(service)["MetricReports"]))) {
        if (lastSegment(uri).find("PlatformEnvironmentMetrics") == std::string::npos) continue;
        addSummary(uri, ifWorking(uri));
      }
    } catch (const Unreachable&) {
      throw;
    } catch (const Error&) {
      // Refused, as where telemetry needs a licence. Reports only save requests.
    }
  }

  /// A tray's system links to the chassis of its BMC, so the builder's own comes first.
  void findPower(const Resources& chassis) {
    const auto takeFrom = [&](const std::string& id) {
      return std::ranges::any_of(
          chassis, [&](JsonView one) { return lastSegment(linkIn(one)) == id && takePower(one); });
    };
    if (const Builder* layout = bmc_.layout(); layout != nullptr && takeFrom(layout->leakChassis)) {
      return;
    }
    const auto system = bmc_.system();
    const auto& own = JsonView(system)["Links"]["Chassis"].items();
    if (!own.empty()) takeFrom(lastSegment(linkIn(own.front())));
  }

  bool takePower(JsonView chassis) {
    const auto take = [&](const std::string& uri, JsonView resource) {
      map_.sensors.push_back(powerSensor(uri, resource));
      return true;
    };
    const auto metrics = below(chassis, "EnvironmentMetrics");
    const auto source = JsonView(metrics)["PowerWatts"]["DataSourceUri"].text();
    if (const auto sensor = bmc_.find(source)) return take(source, *sensor);
    if (valueIn(metrics)) return take(linkIn(chassis["EnvironmentMetrics"]), metrics);
    const auto power = below(chassis, "Power");
    return valueIn(power) && take(linkIn(chassis["Power"]), power);
  }

  bool takeThermal(JsonView chassis) {
    const auto uri = linkIn(chassis["Thermal"]);
    const auto thermal = ifWorking(uri);
    const auto& entries = JsonView(thermal)["Temperatures"].items();
    for (const JsonView entry : entries) {
      thermalNames_.insert(entry["Name"].text());
      noteGpu(entry);
    }
    if (!entries.empty()) map_.thermals.push_back(uri);
    return !entries.empty();
  }

  void noteGpu(JsonView sensor) {
    sawGpu_ = sawGpu_ || sensor["PhysicalContext"].view() == "GPU" ||
              lowercase(sensor["Name"].view()).find("gpu") != std::string::npos;
  }

  /// Without $expand each sensor costs a request, and a Grace has 84 of them. So only those are
  /// read that ThermalMetrics lists, if it is there, and none that a Thermal has given.
  Resources candidates(JsonView chassis, JsonView metrics) {
    const auto collection = linkIn(chassis["Sensors"]);
    if (bmc_.expands()) return bmc_.members(collection, "Id").value_or(Resources{});
    const auto listed = valuesInSummary(metrics);
    Resources sensors;
    for (const auto& uri : bmc_.memberUris(collection)) {
      if (!listed.empty() && !listed.contains(uri)) continue;
      if (!thermalNames_.contains(lastSegment(uri))) sensors.push_back(ifWorking(uri));
    }
    return sensors;
  }

  json::value thermalMetrics(JsonView chassis) {
    const auto subsystem = ifWorking(linkIn(chassis["ThermalSubsystem"]));
    return ifWorking(linkIn(JsonView(subsystem)["ThermalMetrics"]));
  }

  void findTemperatures(JsonView chassis) {
    if (!chassis["Sensors"].exists()) return;
    json::value metrics = bmc_.expands() ? nullptr : thermalMetrics(chassis);
    auto sensors = candidates(chassis, metrics);
    std::erase_if(sensors, [](JsonView one) { return !isTemperature(one) || linkIn(one).empty(); });

    const auto costsRequest = [&](JsonView one) {
      return !summarized_.contains(linkIn(one)) && one["Status"]["State"].view() != "Absent";
    };
    if (std::ranges::count_if(sensors, costsRequest) > 1) {
      if (metrics.is_null()) metrics = thermalMetrics(chassis);
      addSummary(linkIn(metrics), metrics);
    }
    for (const JsonView one : sensors) {
      // An empty socket stays empty, and is not worth a request of its own.
      if (!summarized_.contains(linkIn(one)) && !costsRequest(one)) continue;
      if (taken_.insert(linkIn(one)).second) map_.sensors.push_back(temperatureSensor(one));
      noteGpu(one);
    }
  }

  Bmc& bmc_;
  SensorMap map_;
  std::set<std::string> summarized_;  // Sensors' URIs, like taken_.
  std::set<std::string> taken_;
  std::set<std::string> thermalNames_;
  bool sawGpu_ = false;
  bool metFault_ = false;
};

}  // namespace

SensorMap findSensors(Bmc& bmc) {
  return SensorSearch(bmc).run();
}

json::value findIfWorking(Bmc& bmc, const std::string& uri) {
  try {
    return bmc.find(uri).value_or(nullptr);
  } catch (const ServerFault&) {
    return nullptr;
  }
}

}  // namespace rackform::redfish
