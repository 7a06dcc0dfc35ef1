// The host system with its power, and the HGX baseboard with its processors.

#include <algorithm>
#include <array>

#include "providers/sim/bmc/boot.hpp"
#include "providers/sim/bmc/call.hpp"
#include "providers/sim/bmc/placement.hpp"

namespace rackform::sim {
namespace {

constexpr const char* kBaseboard = "HGX_Baseboard_0";

struct BootStage {
  int second;
  const char* state;
};

constexpr auto kBootStages =
    std::to_array<BootStage>({{0, "PrimaryProcessorInitializationStarted"},
                              {25, "MemoryInitializationStarted"},
                              {70, "PCIResourceConfigStarted"},
                              {120, "SystemHardwareInitializationComplete"},
                              {kFirmwareTime.count(), "OSBootStarted"}});
constexpr int kStuckAtSecond = 70;  // Under the never-boots fault.

std::vector<std::string> hostResetTypes(const Call& call) {
  std::vector<std::string> types{"ForceOff", "PowerCycle",      "GracefulShutdown", "On",
                                 "ForceOn",  "GracefulRestart", "ForceRestart"};
  if (call.machine.profile().hasBios) types.emplace_back("Nmi");
  return types;
}

json::object bootProgress(const Machine& machine) {
  const HostState& host = machine.state().host;
  json::object progress{{"LastState", "None"}, {"LastStateTime", redfishTime({})}};
  if (machine.description().hardware == Hardware::Dpu && machine.hostUp()) {
    progress["LastState"] = "OEM";
    progress["OemLastState"] = "OsIsRunning";
  }
  if (!host.on || !machine.profile().hasBios) return progress;
  for (const auto& stage : kBootStages) {
    const Time reached = host.bootStart + std::chrono::seconds(stage.second);
    if (reached > machine.now()) break;
    if (machine.has(Trap::NeverBoots) && stage.second > kStuckAtSecond) break;
    progress = {{"LastState", stage.state}, {"LastStateTime", redfishTime(reached)}};
  }
  if (machine.hostUp()) {
    const Time reached = std::min(machine.now(), host.bootStart + kBootTime);
    progress = {{"LastState", "OSRunning"}, {"LastStateTime", redfishTime(reached)}};
  }
  return progress;
}

Reply listSystems(const Call& call) {
  const Profile& profile = call.machine.profile();
  requireFound(call, !profile.system.empty());
  std::vector<std::string> ids{profile.system};
  if (profile.computeTray) ids.emplace_back(kBaseboard);
  if (call.machine.has(Trap::BaseboardFirst) ||
      call.machine.description().hardware == Hardware::LenovoTray)
    std::ranges::reverse(ids);
  return collection(call, "ComputerSystem", ids);
}

bool isBaseboard(const Call& call) {
  return call.machine.profile().computeTray && call.ids[0] == kBaseboard;
}

Reply getBaseboard(const Call& call) {
  return resource(call, "ComputerSystem.v1_22_0",
                  {{"Manufacturer", "NVIDIA"},
                   {"Model", "GB200 NVL"},  // On a GB300 too.
                   {"SerialNumber", call.machine.serial("HGX_ProcessorModule_0")},
                   {"SystemType", "Physical"},
                   {"PowerState", call.machine.state().host.on ? "On" : "Off"},
                   {"MemorySummary", {{"TotalSystemMemoryGiB", 960}}},
                   {"ProcessorSummary", {{"CoreCount", 144}, {"Count", 2}, {"Model", "ARMv9"}}},
                   {"LogServices", linkTo(call.path + "/LogServices")},
                   {"Processors", linkTo(call.path + "/Processors")},
                   {"Status", healthStatus()},
                   {"Links",
                    {{"Chassis", linksTo({"Chassis/HGX_Chassis_0"})},
                     {"ManagedBy", linksTo({"Managers/HGX_BMC_0"})}}}});
}

Reply getSystem(const Call& call) {
  if (isBaseboard(call)) return getBaseboard(call);
  requireHost(call);
  const Machine& machine = call.machine;
  const Profile& profile = machine.profile();
  const Hardware hardware = machine.description().hardware;
  const auto reset =
      resetAction(call, "ComputerSystem.Reset", "ResetActionInfo", hostResetTypes(call));
  Reply system = resource(
      call, "ComputerSystem.v1_22_0",
      {{"Description", "Computer System"},
       {"SystemType", "Physical"},
       {"UUID", uuidOf(machine, "system")},
       {"PowerState", machine.state().host.on ? "On" : "Off"},
       {"PowerRestorePolicy", profile.alwaysOn ? "AlwaysOn" : "LastState"},
       {"LastResetTime", redfishTime(machine.state().host.bootStart)},
       {"Boot", bootProperty(call)},
       {"BootProgress", bootProgress(machine)},
       {"LogServices", linkTo(call.path + "/LogServices")},
       {"Processors", linkTo(call.path + "/Processors")},
       {"SerialConsole",
        {{"SSH", {{"Port", 2200}, {"ServiceEnabled", hardware != Hardware::SwitchTray}}}}},
       {"Status", healthStatus()},
       {"Actions", {{"#ComputerSystem.Reset", reset}}},
       {"Links",
        {{"Chassis", linksTo({"Chassis/" + (profile.computeTray ? "BMC_0" : profile.mainChassis)})},
         {"ManagedBy", linksTo({"Managers/" + profile.manager})}}}});
  if (hardware != Hardware::Gb200Tray) {  // NVIDIA's own tray does not say what it is here.
    system.body["Manufacturer"] = profile.builder.empty() ? profile.vendor : profile.builder;
    system.body["Model"] = profile.model.empty() ? profile.product : profile.model;
    system.body["SerialNumber"] =
        machine.serial(hardware == Hardware::Dpu ? profile.mainChassis : call.ids[0]);
  }
  addIndicator(call, system.body);
  if (profile.hasBios) system.body["Bios"] = linkTo(call.path + "/Bios");
  if (profile.computeTray) {
    system.body["@Redfish.Settings"] = {{"SettingsObject", linkTo(call.path + "/Settings")}};
  }
  return system;
}

Reply getHostResetInfo(const Call& call) {
  requireHost(call);
  return resetActionInfo(call, hostResetTypes(call));
}

Reply resetHost(const Call& call) {
  requireHost(call);
  Machine& machine = call.machine;
  const std::string type = resetType(call, hostResetTypes(call));
  const bool toOn = type == "On" || type == "ForceOn";
  const bool toOff = type == "ForceOff" || type == "GracefulShutdown";
  if (machine.has(Trap::PowerConflict) && (machine.state().host.on ? toOn : toOff)) {
    throw refusal(409, "NoOperation", "The system is in that power state already.");
  }
  if (toOn) {
    machine.powerOn();
  } else if (toOff) {
    machine.powerOff(type == "GracefulShutdown");
  } else if (type != "Nmi") {
    machine.reboot(type == "GracefulRestart");
  }
  return machine.profile().openBmc ? success() : Reply{.status = 204};
}

std::vector<std::string> processorIds(const Call& call) {
  if (isBaseboard(call)) return {"CPU_0", "CPU_1", "GPU_0", "GPU_1", "GPU_2", "GPU_3"};
  requireHost(call);
  if (!call.machine.profile().hasBios) return {};
  return {"CPU_0", "CPU_1"};
}

Reply listProcessors(const Call& call) {
  return collection(call, "Processor", processorIds(call));
}

Reply getProcessor(const Call& call) {
  const Machine& machine = call.machine;
  const std::string& id = call.ids[1];
  requireFound(call, std::ranges::count(processorIds(call), id) == 1);
  if (id.starts_with("CPU")) {
    return resource(call, "Processor.v1_20_0",
                    {{"ProcessorType", "CPU"}, {"TotalCores", 72}, {"Status", healthStatus()}});
  }
  const auto image = std::ranges::find(machine.profile().firmware, "HGX_FW_" + id, &Component::id);
  const Placement placement = placementOf(machine);
  const json::object topology{{"ChassisSerialNumber", cartridgeSerial(machine, "CBC_0")},
                              {"TraySerialNumber", "NA"},
                              {"TraySlotIndex", placement.trayIndex},
                              {"TraySlotNumber", placement.slot}};
  return resource(call, "Processor.v1_20_0",
                  {{"ProcessorType", "GPU"},
                   {"Manufacturer", "NVIDIA"},
                   {"Model", machine.profile().gpuModel},
                   {"FirmwareVersion", machine.version(*image)},
                   {"SerialNumber", machine.serial("HGX_" + id)},
                   {"EnvironmentMetrics", linkTo(call.path + "/EnvironmentMetrics")},
                   {"Status", healthStatus()},
                   {"Links", {{"Chassis", linkTo("Chassis/HGX_" + id)}}},
                   {"Oem", {{"Nvidia", {{"MNNVLinkTopology", topology}}}}}});
}

}  // namespace

Routes systemRoutes() {
  return {{"GET", "Systems", listSystems},
          {"GET", "Systems/*", getSystem},
          {"GET", "Systems/*/ResetActionInfo", getHostResetInfo},
          {"POST", "Systems/*/Actions/ComputerSystem.Reset", resetHost},
          {"GET", "Systems/*/Processors", listProcessors},
          {"GET", "Systems/*/Processors/*", getProcessor}};
}

}  // namespace rackform::sim
