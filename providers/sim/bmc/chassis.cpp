// Boards with their identity, the leak detectors and the aux power cycle.

#include <algorithm>

#include "providers/sim/bmc/call.hpp"
#include "providers/sim/bmc/placement.hpp"

namespace rackform::sim {
namespace {

const Board& boardOf(const Call& call) {
  const auto& boards = call.machine.profile().chassis;
  const auto board = std::ranges::find(boards, call.ids[0], &Board::id);
  requireFound(call, board != boards.end());
  return *board;
}

bool carriesAuxReset(const Call& call) {
  return call.machine.profile().computeTray && call.ids[0] == "BMC_0";
}

Reply listChassis(const Call& call) {
  std::vector<std::string> ids;
  for (const auto& board : call.machine.profile().chassis) ids.push_back(board.id);
  return collection(call, "Chassis", ids);
}

std::string boardSerial(const Machine& machine, const std::string& id) {
  if (id.starts_with("CBC_")) return cartridgeSerial(machine, id);
  if (id == "HGX_Chassis_0") return "N/A";
  return machine.serial(id == "PDB_0" ? machine.profile().mainChassis : id);
}

json::object boardOem(const Machine& machine, const std::string& id) {
  if (id.starts_with("CBC_")) {
    const Placement placement = placementOf(machine);
    return {{"ChassisPhysicalSlotNumber", placement.slot},
            {"ComputeTrayIndex", placement.trayIndex},
            {"RevisionId", 2},
            {"TopologyId", 0}};
  }
  const bool erot = id.find("ERoT") != std::string::npos;
  if (erot || id.starts_with("HGX_IRoT")) {
    const bool copying = erot && machine.copyingInBackground();
    return {{"AutomaticBackgroundCopyEnabled", true},
            {"BackgroundCopyStatus", copying ? "InProgress" : "Completed"}};
  }
  if (id == "Chassis_0") {
    return {{"HardwareWriteProtectEnable", false},
            {"Policies", linkTo("Chassis/Chassis_0/Oem/Nvidia/Policies")}};
  }
  return {};
}

Reply getChassis(const Call& call) {
  const Machine& machine = call.machine;
  const Profile& profile = machine.profile();
  const Board& board = boardOf(call);
  const bool hgx = onHmc(board.id);
  json::object links{{"ManagedBy", linksTo({"Managers/" + (hgx ? "HGX_BMC_0" : profile.manager)})}};
  if (!profile.system.empty()) {
    links["ComputerSystems"] = linksTo({"Systems/" + (hgx ? "HGX_Baseboard_0" : profile.system)});
  }
  Reply chassis = resource(call, "Chassis.v1_22_0",
                           {{"ChassisType", board.type},
                            {"Manufacturer", board.manufacturer},
                            {"SerialNumber", boardSerial(machine, board.id)},
                            {"Status", healthStatus()},
                            {"Links", std::move(links)}});
  json::object& body = chassis.body;
  if (!board.sku.empty()) body["SKU"] = board.sku;
  if (profile.computeTray || profile.vendor == "NVIDIA" || profile.vendor == "Nvidia") {
    body["Oem"] = {{"Nvidia", boardOem(machine, board.id)}};
  }
  if (board.model.empty()) return chassis;  // A root of trust: a chip, with nothing in it.

  body["Model"] = board.model;
  addIndicator(call, body);
  body["PowerState"] = machine.state().host.on ? "On" : "Off";
  body["Location"] = {{"PartLocation", {{"LocationType", "Embedded"}, {"ServiceLabel", board.id}}}};
  for (const char* child :
       {"Controls", "PCIeDevices", "Sensors", "ThermalSubsystem", "TrustedComponents"}) {
    body[child] = linkTo(call.path + '/' + child);
  }
  if (profile.computeTray) body["EnvironmentMetrics"] = linkTo(call.path + "/EnvironmentMetrics");
  if (carriesAuxReset(call)) {
    const auto action = resetAction(call, "Oem/NvidiaChassis.AuxPowerReset",
                                    "Oem/Nvidia/AuxPowerResetActionInfo", {"AuxPowerCycle"});
    body["Actions"] = {{"Oem", {{"#NvidiaChassis.AuxPowerReset", action}}}};
  }
  return chassis;
}

Reply listNothingInChassis(const Call& call) {
  boardOf(call);
  const std::string plural = call.path.substr(call.path.rfind('/') + 1);
  return collection(call, plural.substr(0, plural.size() - 1), {});
}

Reply getThermalSubsystem(const Call& call) {
  boardOf(call);
  Reply thermal = resource(call, "ThermalSubsystem.v1_3_0", {{"Status", healthStatus()}});
  if (!call.machine.profile().leakDetectors.empty()) {
    thermal.body["LeakDetection"] = linkTo(call.path + "/LeakDetection");
  }
  if (call.machine.profile().computeTray) {
    thermal.body["ThermalMetrics"] = linkTo(call.path + "/ThermalMetrics");
  }
  return thermal;
}

std::vector<std::string> detectorsOf(const Call& call) {
  const Profile& profile = call.machine.profile();
  requireFound(call, !profile.leakDetectors.empty());
  if (boardOf(call).id != profile.mainChassis) return {};
  return profile.leakDetectors;
}

Reply getLeakDetection(const Call& call) {
  detectorsOf(call);
  // Nothing says that a real tray rolls a leak up into this status, so a client may not rely on it.
  return resource(
      call, "LeakDetection.v1_0_0",
      {{"LeakDetectors", linkTo(call.path + "/LeakDetectors")}, {"Status", healthStatus()}});
}

Reply listLeakDetectors(const Call& call) {
  return collection(call, "LeakDetector", detectorsOf(call));
}

Reply getLeakDetector(const Call& call) {
  const auto detectors = detectorsOf(call);
  requireFound(call, std::ranges::count(detectors, call.ids[1]) == 1);
  const bool wet = call.machine.leaking() && call.ids[1] == detectors.back();
  const char* state = wet ? "Critical" : "OK";
  return resource(call, "LeakDetector.v1_1_0",
                  {{"DetectorState", state},
                   {"LeakDetectorType", "Moisture"},
                   {"Status", healthStatus(state)}});
}

Reply getAuxResetInfo(const Call& call) {
  requireFound(call, carriesAuxReset(call));
  return resetActionInfo(call, {"AuxPowerCycle"});
}

Reply resetAuxPower(const Call& call) {
  requireFound(call, carriesAuxReset(call));
  const std::string type = resetType(call, {"AuxPowerCycle", "AuxPowerCycleForce"});
  if (type == "AuxPowerCycle" && call.machine.state().host.on) {
    throw refusal(400, "ChassisPowerStateOffRequired", "The host must be off for this.", {"0"});
  }
  call.machine.auxCycle();
  return success();
}

}  // namespace

Routes chassisRoutes() {
  return {{"GET", "Chassis", listChassis},
          {"GET", "Chassis/*", getChassis},
          {"PATCH", "Chassis/*", patchIndicator},
          {"GET", "Chassis/*/Controls", listNothingInChassis},
          {"GET", "Chassis/*/PCIeDevices", listNothingInChassis},
          {"GET", "Chassis/*/TrustedComponents", listNothingInChassis},
          {"GET", "Chassis/*/ThermalSubsystem", getThermalSubsystem},
          {"GET", "Chassis/*/ThermalSubsystem/LeakDetection", getLeakDetection},
          {"GET", "Chassis/*/ThermalSubsystem/LeakDetection/LeakDetectors", listLeakDetectors},
          {"GET", "Chassis/*/ThermalSubsystem/LeakDetection/LeakDetectors/*", getLeakDetector},
          {"GET", "Chassis/*/Oem/Nvidia/AuxPowerResetActionInfo", getAuxResetInfo},
          {"POST", "Chassis/*/Actions/Oem/NvidiaChassis.AuxPowerReset", resetAuxPower}};
}

}  // namespace rackform::sim
