// Delta's and LiteOn's power shelves: their supplies, their draw, and how each is switched.

#include <algorithm>
#include <cmath>

#include "providers/sim/bmc/call.hpp"
#include "providers/sim/bmc/rack_wiring.hpp"

namespace rackform::sim {
namespace {

constexpr int kSupplies = 6;
constexpr int kFailingBay = 2;
constexpr double kBusVolts = 49.9;
constexpr double kEfficiency = 0.96;
constexpr const char* kDeltaShelf = "PowerEquipment/PowerShelves/1";

bool isLiteOn(const Call& call) {
  return call.machine.description().hardware == Hardware::LiteOnShelf;
}

const Board& shelfBoard(const Call& call) {
  const auto& boards = call.machine.profile().chassis;
  const auto board = std::ranges::find(boards, call.ids[0], &Board::id);
  requireFound(call, board != boards.end());
  return *board;
}

struct Supply {
  std::string id;
  bool failed = false;
  bool on = false;
};

std::vector<Supply> suppliesOf(const Call& call) {
  std::vector<Supply> supplies;
  supplies.reserve(kSupplies);
  for (int bay = 0; bay < kSupplies; ++bay) {
    const bool failed = bay == kFailingBay && call.machine.has(Trap::SupplyFailed);
    supplies.push_back({std::to_string(isLiteOn(call) ? bay : bay + 1), failed,
                        call.machine.state().host.on && !failed});
  }
  return supplies;
}

/// LiteOn says Standby of whatever works.
json::object shelfStatus(const Call& call, const char* health, const char* rollup) {
  json::object status{{"Health", health}, {"State", isLiteOn(call) ? "Standby" : "Enabled"}};
  if (rollup != nullptr) status["HealthRollup"] = rollup;
  return status;
}

Reply getShelfChassis(const Call& call) {
  const Board& board = shelfBoard(call);
  const Machine& machine = call.machine;
  // NVIDIA's rack manager asks Delta's supplies and never this, so a client may not rely on it.
  const bool saysOn = machine.state().host.on || !isLiteOn(call);
  Reply chassis = resource(
      call, "Chassis.v1_22_0",
      {{"ChassisType", board.type},
       {"Manufacturer", board.manufacturer},
       {"Model", board.model},
       {"SerialNumber", machine.serial(machine.profile().mainChassis)},
       {"MaxPowerWatts", 33000},
       {"PowerState", saysOn ? "On" : "Off"},
       {"PowerSubsystem", linkTo(call.path + "/PowerSubsystem")},
       {"Sensors", linkTo(call.path + "/Sensors")},
       {"Status", shelfStatus(call, "OK", machine.has(Trap::SupplyFailed) ? "Critical" : "OK")},
       {"Links", {{"ManagedBy", linksTo({"Managers/" + machine.profile().manager})}}}});
  if (!board.sku.empty()) chassis.body["SKU"] = board.sku;
  addIndicator(call, chassis.body);
  json::object actions;
  for (const std::string name : {"On", "ForceOff", "Reset"}) {
    if (!isLiteOn(call) && name != "Reset") continue;
    actions["#Chassis." + name] = resetAction(call, "Chassis." + name, name + "ActionInfo", {});
  }
  chassis.body["Actions"] = std::move(actions);
  return chassis;
}

/// Each of LiteOn's actions has one parameter, named after it, whose one value is its name.
Reply getShelfActionInfo(const Call& call) {
  shelfBoard(call);
  const auto start = call.path.rfind('/') + 1;
  const std::string name = call.path.substr(start, call.path.rfind("ActionInfo") - start);
  requireFound(call, isLiteOn(call) || name == "Reset");
  const json::object parameter{{"Name", name + "Type"},
                               {"DataType", "String"},
                               {"Required", true},
                               {"AllowableValues", jsonArray({name})}};
  return resource(call, "ActionInfo.v1_1_2", {{"Parameters", json::array(1, parameter)}});
}

Reply switchLiteOn(const Call& call) {
  shelfBoard(call);
  requireFound(call, isLiteOn(call));
  const std::string name = call.path.substr(call.path.rfind('.') + 1);
  const std::string parameter = name + "Type";
  allowOnly(call.body, {parameter});
  requiredText(call.body, parameter);
  choiceIn(call.body, parameter, {name});
  call.machine.switchOutput(name == "On");
  return success();
}

Reply resetShelfChassis(const Call& call) {
  shelfBoard(call);
  throw refusal(400, "ActionNotSupported", "What this does to a shelf is not simulated.",
                {"Chassis.Reset"});
}

Reply getPowerEquipment(const Call& call) {
  requireFound(call, !isLiteOn(call));
  return resource(call, "PowerEquipment.v1_2_0",
                  {{"PowerShelves", linkTo(call.path + "/PowerShelves")}});
}

Reply listPowerShelves(const Call& call) {
  requireFound(call, !isLiteOn(call));
  return collection(call, "PowerDistribution", {"1"});
}

Reply getPowerShelf(const Call& call) {
  requireFound(call, !isLiteOn(call));
  json::object actions;
  for (const std::string name : {"PowerShelf.TurnOnPSUs", "PowerShelf.TurnOffPSUs"}) {
    actions['#' + name] =
        json::object{{"target", uriOf(call.path + "/Oem/deltaenergysystems/Actions/" + name)}};
  }
  const json::object delta{{"Actions", actions}};
  return resource(call, "PowerDistribution.v1_3_0",
                  {{"EquipmentType", "PowerShelf"},
                   {"Manufacturer", "DELTA"},
                   {"Oem", json::object{{"deltaenergysystems", delta}}}});
}

Reply switchDelta(const Call& call) {
  const bool on = call.ids[0] == "PowerShelf.TurnOnPSUs";
  requireFound(call, !isLiteOn(call) && (on || call.ids[0] == "PowerShelf.TurnOffPSUs"));
  allowOnly(call.body, {});
  call.machine.switchOutput(on);
  return success();
}

Reply getPowerSubsystem(const Call& call) {
  shelfBoard(call);
  return resource(call, "PowerSubsystem.v1_1_0",
                  {{"PowerSupplies", linkTo(call.path + "/PowerSupplies")},
                   {"Status", {{"Health", "OK"}, {"State", "Enabled"}}}});
}

Reply listSupplies(const Call& call) {
  shelfBoard(call);
  std::vector<std::string> ids;
  for (auto& supply : suppliesOf(call)) ids.push_back(std::move(supply.id));
  return collection(call, "PowerSupply", ids);
}

Reply getSupply(const Call& call) {
  const Board& board = shelfBoard(call);
  const auto supplies = suppliesOf(call);
  const auto supply = std::ranges::find(supplies, call.ids[1], &Supply::id);
  requireFound(call, supply != supplies.end());
  const Machine& machine = call.machine;
  const std::string image = "FW_PSU_" + supply->id;
  const auto component = std::ranges::find(machine.profile().firmware, image, &Component::id);
  Reply reply =
      resource(call, "PowerSupply.v1_5_0",
               {{"FirmwareVersion", machine.version(*component)},
                {"HotPluggable", true},
                {"SerialNumber", machine.serial(image)},
                {"Status", shelfStatus(call, supply->failed ? "Critical" : "OK", nullptr)}});
  json::object& body = reply.body;
  if (isLiteOn(call)) {
    body["Name"] = "Power Supply " + supply->id;
    body["Manufacturer"] = board.manufacturer;
    body["Model"] = "SP-2552-6RB";
    body["CapacityWatts"] = "5500";
    body["PowerState"] = supply->on;
    body["Location"] = json::object{{"ServiceLabel", "PSU " + supply->id}};
  } else {
    body["Name"] = "PowerSupplyUnit " + supply->id;
    body["Manufacturer"] = "Delta";
    body["Model"] = body["PartNumber"] = "ECD17020047";
    body["PowerCapacityWatts"] = 5504;
    body["Oem"] = json::object{{"deltaenergysystems", json::object{{"Power", supply->on}}}};
    body["Location"] =
        json::object{{"PartLocation", json::object{{"ServiceLabel", "PSU Bay " + supply->id}}}};
  }
  return reply;
}

struct ShelfSensor {
  std::string segment;  // Of its URI. On LiteOn, the kind and then the ID.
  std::string id;
  const char* type;
  const char* units;
  double reading;
};

/// LiteOn's second chassis is an alias, and has none.
std::vector<ShelfSensor> shelfSensors(const Call& call) {
  const Machine& machine = call.machine;
  if (shelfBoard(call).id != machine.profile().mainChassis) return {};
  const bool liteOn = isLiteOn(call);
  const bool on = machine.state().host.on;
  const double out =
      on && machine.rack() != nullptr ? machine.rack()->wattsPerShelf(machine.now()) : 0;
  std::vector<ShelfSensor> sensors;
  const auto addPower = [&](const std::string& id, double watts) {
    sensors.push_back({liteOn ? "power_" + id : id, id, "Power", "W", std::round(watts)});
  };
  addPower(liteOn ? "chassis_input_power" : "total_power_in", out / kEfficiency);
  addPower(liteOn ? "chassis_output_power" : "total_power_out", out);
  const auto supplies = suppliesOf(call);
  const auto sharing = static_cast<double>(std::ranges::count(supplies, true, &Supply::on));
  for (const auto& supply : supplies) {
    const double share = supply.on ? out / sharing : 0;
    const std::string prefix = (liteOn ? "p" : "ps") + supply.id;
    addPower(prefix + (liteOn ? "_pin" : "_input_power"), share / kEfficiency);
    addPower(prefix + (liteOn ? "_pout" : "_output_power"), share);
  }
  const std::string volts = liteOn ? "chassis_output_voltage" : "max_voltage_out";
  sensors.push_back(
      {liteOn ? "voltage_" + volts : volts, volts, "Voltage", "V", on ? kBusVolts : 0});
  return sensors;
}

Reply listShelfSensors(const Call& call) {
  std::vector<std::string> segments;
  for (auto& sensor : shelfSensors(call)) segments.push_back(std::move(sensor.segment));
  return collection(call, "Sensor", segments);
}

Reply getShelfSensor(const Call& call) {
  const auto sensors = shelfSensors(call);
  const auto sensor = std::ranges::find(sensors, call.ids[1], &ShelfSensor::segment);
  requireFound(call, sensor != sensors.end());
  std::string name = sensor->id;
  std::ranges::replace(name, '_', ' ');
  return resource(call, "Sensor.v1_0_0",
                  {{"Id", sensor->id},
                   {"Name", name},
                   {"Reading", sensor->reading},
                   {"ReadingType", sensor->type},
                   {"ReadingUnits", sensor->units},
                   {"Status", {{"Health", "OK"}, {"State", "Enabled"}}}});
}

}  // namespace

Routes shelfRoutes() {
  return {{"GET", "Chassis/*", getShelfChassis},
          {"GET", "Chassis/*/OnActionInfo", getShelfActionInfo},
          {"GET", "Chassis/*/ForceOffActionInfo", getShelfActionInfo},
          {"GET", "Chassis/*/ResetActionInfo", getShelfActionInfo},
          {"POST", "Chassis/*/Actions/Chassis.On", switchLiteOn},
          {"POST", "Chassis/*/Actions/Chassis.ForceOff", switchLiteOn},
          {"POST", "Chassis/*/Actions/Chassis.Reset", resetShelfChassis},
          {"GET", "Chassis/*/PowerSubsystem", getPowerSubsystem},
          {"GET", "Chassis/*/PowerSubsystem/PowerSupplies", listSupplies},
          {"GET", "Chassis/*/PowerSubsystem/PowerSupplies/*", getSupply},
          {"GET", "Chassis/*/Sensors", listShelfSensors},
          {"GET", "Chassis/*/Sensors/*", getShelfSensor},
          {"GET", "PowerEquipment", getPowerEquipment},
          {"GET", "PowerEquipment/PowerShelves", listPowerShelves},
          {"GET", kDeltaShelf, getPowerShelf},
          {"POST", "PowerEquipment/PowerShelves/1/Oem/deltaenergysystems/Actions/*", switchDelta}};
}

}  // namespace rackform::sim
