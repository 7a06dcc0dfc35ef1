// The temperatures and power of a compute tray, which follow its host's load. IDs and thresholds
// are those of the captured trays; the readings under load are estimates.

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "providers/sim/bmc/call.hpp"
#include "providers/sim/tools/tray.hpp"

namespace rackform::sim {
namespace {

constexpr double kUnpoweredCelsius = 25;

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

class TraySensors {
 public:
  explicit TraySensors(const Machine& machine)
      : machine_(machine), on_(machine.state().host.on), load_(machine.load()) {}

  std::vector<Sensor> in(const std::string& chassis) const {
    const std::string prefix = chassis + '_';
    const int index = chassis.back() - '0';
    if (chassis == "Chassis_0") {
      return {{prefix + "Front_IO_Temp_0", warmed(25, 29), nullptr, boardLimits(40, 43, 45)},
              {prefix + "TotalHSC_Power_0", trayWatts(), nullptr, {}, true}};
    }
    if (chassis == "BMC_0") {
      return {{prefix + "DCSCM_Temp_0", warmed(32, 38), nullptr, boardLimits(90, 93, 95)}};
    }
    if (chassis == "PDB_0") {
      return {{prefix + "HSC_0_Pwr_0", trayWatts() / 2, nullptr, {}, true},
              {prefix + "HSC_1_Pwr_0", trayWatts() / 2, nullptr, {}, true},
              {prefix + "Inlet_Temp_0", warmed(35, 46), nullptr, boardLimits(80, 83, 85)}};
    }
    if (chassis == "HGX_Chassis_0") {
      return {{prefix + "TotalGPU_Power_0", whileOn(gpuWatts()), "GPU", {}, true}};
    }
    if (chassis.starts_with("HGX_GPU_")) {
      const GpuReading now = gpu(index);
      return {{prefix + "DRAM_0_Temp_0", whileOn(now.celsius - 1), "GPU", Limits{105}},
              {prefix + "Power_0", whileOn(now.watts), "GPU", {}, true},
              {prefix + "TEMP_0", whileOn(now.celsius), "GPU", Limits{87}},
              {prefix + "TEMP_1", whileOn(now.margin), "GPU", Limits{-0.05, -4, -5}, false, true}};
    }
    if (chassis.starts_with("HGX_CPU_")) {
      const std::string cpu = fmt::format("ProcessorModule_{}_CPU_0_", index);
      return {{cpu + "Power_0", whileOn(cpuWatts()), "CPU", {}, true},
              {cpu + "TempAvg_0", whileOn(warmed(39, 55)), "CPU"},
              {cpu + "TempLimit_0", whileOn(88 - warmed(39, 55)), "CPU", Limits{0, -4, -5}, false,
               true}};
    }
    if (chassis.starts_with("HGX_ProcessorModule_")) {
      return {{prefix + "Exhaust_Temp_0", warmed(39, 56), "GPUSubsystem", Limits{84, 86, 89}},
              {prefix + "Inlet_Temp_0", warmed(31, 40), "GPUSubsystem", Limits{75, 78, 80}}};
    }
    return {};
  }

 private:
  /// The GB200 tray's own BMC gives no critical threshold between the other two.
  Limits boardLimits(double caution, double critical, double fatal) const {
    const bool gb300 = machine_.description().hardware == Hardware::Gb300Tray;
    return {caution, gb300 ? std::optional(critical) : std::nullopt, fatal};
  }

  std::optional<double> whileOn(double value) const {
    return on_ ? std::optional(value) : std::nullopt;
  }

  double warmed(double idle, double loaded) const {
    return on_ ? std::lerp(idle, loaded, load_.level) : kUnpoweredCelsius;
  }

  GpuReading gpu(int index) const {
    const DeviceDescription& tray = machine_.description();
    return gpuReading(tray.hardware, load_.level, load_.overheats && index == weakGpuOf(tray.name));
  }

  double gpuWatts() const {
    double sum = 0;
    for (int index = 0; index < kTrayGpus; ++index) sum += gpu(index).watts;
    return sum;
  }

  double cpuWatts() const { return std::lerp(90.0, 160.0, load_.level); }
  double trayWatts() const { return on_ ? gpuWatts() + 2 * cpuWatts() + 240 : 60; }

  const Machine& machine_;
  bool on_;
  TrayLoad load_;
};

std::vector<Sensor> sensorsOf(const Call& call) {
  const Profile& profile = call.machine.profile();
  requireFound(call, std::ranges::count(profile.chassis, call.ids[0], &Board::id) == 1);
  return profile.computeTray ? TraySensors(call.machine).in(call.ids[0]) : std::vector<Sensor>();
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
                      {"Reading", sensor->reading ? json::value(*sensor->reading) : json::value()},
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

}  // namespace

Routes sensorRoutes() {
  return {{"GET", "Chassis/*/Sensors", listSensors}, {"GET", "Chassis/*/Sensors/*", getSensor}};
}

}  // namespace rackform::sim
