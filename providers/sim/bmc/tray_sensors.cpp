#include "providers/sim/bmc/tray_sensors.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "providers/sim/tools/tray.hpp"

namespace rackform::sim {
namespace {

constexpr double kUnpoweredCelsius = 25;

class TraySensors {
 public:
  explicit TraySensors(const Machine& machine) : TraySensors(machine, machine.state().host.on) {}
  TraySensors(const Machine& machine, bool on)
      : machine_(machine), on_(on), load_(machine.load()) {}

  double trayWatts() const { return on_ ? gpuWatts() + 2 * cpuWatts() + 240 : 60; }

  std::vector<Sensor> in(const std::string& chassis) const {
    const std::string prefix = chassis + '_';
    const int index = chassis.back() - '0';
    if (chassis == "Chassis_0") {
      return {{prefix + "Front_IO_Temp_0", warmed(25, 29), nullptr, boardLimits(40, 43, 45)},
              {prefix + "TotalHSC_Power_0", trayWatts(), nullptr, {}, true}};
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
    const bool gb300 = isGb300(machine_.description().hardware);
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
    GpuReading reading =
        gpuReading(tray.hardware, load_.level, load_.overheats && index == weakGpuOf(tray.name));
    const auto& caps = machine_.state().host.gpuCapWatts;
    if (const auto cap = caps.find(fmt::format("GPU_{}", index)); cap != caps.end()) {
      reading.watts = std::min<double>(reading.watts, cap->second);
    }
    return reading;
  }

  double gpuWatts() const {
    double sum = 0;
    for (int index = 0; index < kTrayGpus; ++index) sum += gpu(index).watts;
    return sum;
  }

  double cpuWatts() const { return std::lerp(90.0, 160.0, load_.level); }

  const Machine& machine_;
  bool on_;
  TrayLoad load_;
};

}  // namespace

std::map<std::string, std::vector<Sensor>> readSensors(const Machine& machine) {
  std::map<std::string, std::vector<Sensor>> all;
  if (!machine.profile().computeTray) return all;
  const TraySensors tray(machine);
  for (const auto& board : machine.profile().chassis) all[board.id] = tray.in(board.id);
  return all;
}

std::vector<Sensor> readSensors(const Machine& machine, const std::string& chassis) {
  return machine.profile().computeTray ? TraySensors(machine).in(chassis) : std::vector<Sensor>();
}

double trayWatts(const Machine& machine, bool on) {
  return TraySensors(machine, on).trayWatts();
}

}  // namespace rackform::sim
