// A coolant distribution unit, in DMTF's schema. Its figures are invented.

#include <algorithm>

#include "providers/sim/bmc/call.hpp"

namespace rackform::sim {
namespace {

constexpr double kUsualLitersPerMinute = 750;
constexpr double kUsualSupplyCelsius = 25;
constexpr std::chrono::duration<double> kPumpRunUp{30};

struct CoolantReading {
  const char* sensor;
  const char* property;
  const char* type;
  const char* units;
  double value;
};

std::vector<CoolantReading> coolantReadings(const Machine& machine) {
  const DeviceDescription& unit = machine.description();
  const HostState& pumps = machine.state().host;
  const double least = unit.minimumLitersPerMinute.value_or(100);
  const double full =
      machine.has(Trap::LowFlow) ? least / 4 : std::max(kUsualLitersPerMinute, least * 1.25);
  const double pace = pumps.on ? std::min(1.0, (machine.now() - pumps.bootStart) / kPumpRunUp) : 0;
  const double supply = std::min(kUsualSupplyCelsius, unit.maximumSupplyCelsius.value_or(100) - 2);
  return {{"SecondaryFlow", "FlowLitersPerMinute", "LiquidFlowLPM", "L/min", full * pace},
          {"SecondarySupplyTemp", "SupplyTemperatureCelsius", "Temperature", "Cel", supply},
          {"SecondaryReturnTemp", "ReturnTemperatureCelsius", "Temperature", "Cel",
           supply + 10 * pace}};
}

json::object coolingStatus(const Machine& machine) {
  const bool starved = machine.has(Trap::LowFlow) && machine.state().host.on;
  return {{"State", machine.state().host.on ? "Enabled" : "Disabled"},
          {"Health", starved ? "Warning" : "OK"}};
}

Reply getThermalEquipment(const Call& call) {
  return resource(call, "ThermalEquipment.v1_2_0", {{"CDUs", linkTo(call.path + "/CDUs")}});
}

Reply listCoolingUnits(const Call& call) {
  return collection(call, "CoolingUnit", {"1"});
}

json::object coolingIdentity(const Machine& machine) {
  const Board& board = machine.profile().chassis.front();
  return {{"Manufacturer", board.manufacturer},
          {"Model", board.model},
          {"SerialNumber", machine.serial(board.id)}};
}

Reply getCoolingUnit(const Call& call) {
  const Machine& machine = call.machine;
  Reply unit = resource(call, "CoolingUnit.v1_5_0", coolingIdentity(machine));
  const json::object setMode{{"target", uriOf(call.path + "/Actions/CoolingUnit.SetMode")},
                             {"Mode@Redfish.AllowableValues", jsonArray({"Enabled", "Disabled"})}};
  unit.body["EquipmentType"] = "CDU";
  unit.body["FirmwareVersion"] = machine.version(machine.profile().firmware.front());
  unit.body["Status"] = coolingStatus(machine);
  unit.body["Actions"] = json::object{{"#CoolingUnit.SetMode", setMode}};
  unit.body["Links"] = json::object{{"Chassis", linksTo({"Chassis/CDU"})}};
  for (const char* child : {"SecondaryCoolantConnectors", "Pumps", "LeakDetection"}) {
    unit.body[child] = linkTo(call.path + '/' + child);
  }
  return unit;
}

Reply setCoolingMode(const Call& call) {
  allowOnly(call.body, {"Mode"});
  requiredText(call.body, "Mode");
  call.machine.switchOutput(choiceIn(call.body, "Mode", {"Enabled", "Disabled"}) == "Enabled");
  return {.status = 204};
}

Reply listConnectors(const Call& call) {
  return collection(call, "CoolantConnector", {"1"});
}

Reply getConnector(const Call& call) {
  Reply connector =
      resource(call, "CoolantConnector.v1_3_0",
               {{"CoolantConnectorType", "Pair"}, {"Status", coolingStatus(call.machine)}});
  for (const auto& reading : coolantReadings(call.machine)) {
    connector.body[reading.property] = {
        {"Reading", reading.value},
        {"DataSourceUri", uriOf(std::string("Chassis/CDU/Sensors/") + reading.sensor)}};
  }
  return connector;
}

Reply listPumps(const Call& call) {
  return collection(call, "Pump", {"1", "2"});
}

Reply getPump(const Call& call) {
  requireFound(call, call.ids[0] == "1" || call.ids[0] == "2");
  const json::object speed{{"Reading", call.machine.state().host.on ? 60 : 0}};
  return resource(call, "Pump.v1_2_0",
                  {{"PumpType", "Liquid"},
                   {"PumpSpeedPercent", speed},
                   {"Status", coolingStatus(call.machine)}});
}

const char* coolantDetectorState(const Machine& machine, const std::string& id) {
  return machine.leaking() && id == machine.profile().leakDetectors.back() ? "Critical" : "OK";
}

/// As in DMTF's example, the detectors are excerpted here and listed under the chassis.
Reply getCoolantLeakDetection(const Call& call) {
  json::array detectors;
  for (const auto& id : call.machine.profile().leakDetectors) {
    detectors.emplace_back(json::object{{"DataSourceUri", uriOf("Chassis/CDU/LeakDetectors/" + id)},
                                        {"DeviceName", id},
                                        {"DetectorState", coolantDetectorState(call.machine, id)}});
  }
  const json::object group{{"GroupName", "Cabinet"}, {"Detectors", detectors}};
  return resource(call, "LeakDetection.v1_2_0",
                  {{"LeakDetectorGroups", json::array(1, group)},
                   {"Status", healthStatus(call.machine.leaking() ? "Critical" : "OK")}});
}

Reply getCoolingChassis(const Call& call) {
  Reply chassis = resource(call, "Chassis.v1_22_0", coolingIdentity(call.machine));
  chassis.body["ChassisType"] = "RackMount";
  chassis.body["Status"] = healthStatus();
  chassis.body["Sensors"] = linkTo(call.path + "/Sensors");
  chassis.body["LeakDetectors"] = linkTo(call.path + "/LeakDetectors");
  chassis.body["Links"] = json::object{{"ManagedBy", linksTo({"Managers/CDU"})}};
  return chassis;
}

Reply listCoolantDetectors(const Call& call) {
  return collection(call, "LeakDetector", call.machine.profile().leakDetectors);
}

Reply getCoolantDetector(const Call& call) {
  const std::string& id = call.ids[0];
  requireFound(call, std::ranges::count(call.machine.profile().leakDetectors, id) == 1);
  const char* state = coolantDetectorState(call.machine, id);
  return resource(call, "LeakDetector.v1_2_0",
                  {{"DetectorState", state},
                   {"LeakDetectorType", id == "Overflow" ? "FloatSwitch" : "Moisture"},
                   {"Status", healthStatus(state)}});
}

Reply listCoolantSensors(const Call& call) {
  std::vector<std::string> ids;
  for (const auto& reading : coolantReadings(call.machine)) ids.emplace_back(reading.sensor);
  return collection(call, "Sensor", ids);
}

Reply getCoolantSensor(const Call& call) {
  const auto readings = coolantReadings(call.machine);
  const auto reading = std::ranges::find(readings, call.ids[0], &CoolantReading::sensor);
  requireFound(call, reading != readings.end());
  return resource(call, "Sensor.v1_7_0",
                  {{"Reading", reading->value},
                   {"ReadingType", reading->type},
                   {"ReadingUnits", reading->units},
                   {"Status", healthStatus()}});
}

}  // namespace

Routes coolingRoutes() {
  return {{"GET", "ThermalEquipment", getThermalEquipment},
          {"GET", "ThermalEquipment/CDUs", listCoolingUnits},
          {"GET", "ThermalEquipment/CDUs/1", getCoolingUnit},
          {"POST", "ThermalEquipment/CDUs/1/Actions/CoolingUnit.SetMode", setCoolingMode},
          {"GET", "ThermalEquipment/CDUs/1/SecondaryCoolantConnectors", listConnectors},
          {"GET", "ThermalEquipment/CDUs/1/SecondaryCoolantConnectors/1", getConnector},
          {"GET", "ThermalEquipment/CDUs/1/Pumps", listPumps},
          {"GET", "ThermalEquipment/CDUs/1/Pumps/*", getPump},
          {"GET", "ThermalEquipment/CDUs/1/LeakDetection", getCoolantLeakDetection},
          {"GET", "Chassis/CDU", getCoolingChassis},
          {"GET", "Chassis/CDU/LeakDetectors", listCoolantDetectors},
          {"GET", "Chassis/CDU/LeakDetectors/*", getCoolantDetector},
          {"GET", "Chassis/CDU/Sensors", listCoolantSensors},
          {"GET", "Chassis/CDU/Sensors/*", getCoolantSensor}};
}

}  // namespace rackform::sim
