// Small things that a client sets: GPU power caps, the leak policy and the identify LED.

#include <algorithm>

#include "providers/sim/bmc/call.hpp"
#include "providers/sim/bmc/tray_sensors.hpp"
#include "providers/sim/tools/tray.hpp"

namespace rackform::sim {
namespace {

constexpr int kLowestCapWatts = 200;
constexpr const char* kLeakPolicy = "LeakDetectionPolicy";

int highestCapWatts(const Machine& machine) {
  return static_cast<int>(gpuFactsOf(machine.description().hardware).limitWatts);
}

const std::string& gpuIn(const Call& call) {
  const std::string& id = call.ids[0];
  const auto& boards = call.machine.profile().chassis;
  requireFound(call, id.starts_with("GPU_") && std::ranges::count(boards, "HGX_" + id, &Board::id));
  return id;
}

/// A GPU without power has none of these properties.
Reply getGpuEnvironment(const Call& call) {
  const std::string& id = gpuIn(call);
  const HostState& host = call.machine.state().host;
  Reply metrics = resource(call, "EnvironmentMetrics.v1_3_0",
                           {{"Id", "Environment Metrics"}, {"Name", id + " Environment Metrics"}});
  if (!host.on) return metrics;
  const auto sensors = readSensors(call.machine, "HGX_" + id);
  const Sensor& power = *std::ranges::find(sensors, true, &Sensor::watts);
  const int highest = highestCapWatts(call.machine);
  const auto cap = host.gpuCapWatts.find(id);
  metrics.body["PowerLimitWatts"] = {
      {"AllowableMax", highest},
      {"AllowableMin", kLowestCapWatts},
      {"ControlMode", "Automatic"},
      {"DefaultSetPoint", highest},
      {"Reading", *power.reading},
      {"SetPoint", cap == host.gpuCapWatts.end() ? highest : cap->second}};
  metrics.body["PowerWatts"] = {
      {"DataSourceUri", uriOf("Chassis/HGX_" + id + "/Sensors/" + power.id)},
      {"Reading", *power.reading}};
  metrics.body["Oem"] = json::object{{"Nvidia", json::object{{"PowerLimitPersistency", false}}}};
  return metrics;
}

Reply patchGpuEnvironment(const Call& call) {
  const std::string& id = gpuIn(call);
  allowOnly(call.body, {"PowerLimitWatts"});
  const JsonView limit = JsonView(call.body)["PowerLimitWatts"];
  allowOnly(limit, {"SetPoint"});
  const JsonView given = limit["SetPoint"];
  if (!given.exists()) throw refusal(400, "PropertyMissing", "SetPoint is required.", {"SetPoint"});
  const std::string text = json::serialize(*given.value());
  if (!given.value()->is_int64()) throw badProperty("SetPoint", "PropertyValueTypeError", text);
  const auto watts = given.value()->get_int64();
  if (watts < kLowestCapWatts || watts > highestCapWatts(call.machine)) {
    throw badProperty("SetPoint", "PropertyValueOutOfRange", text);
  }
  if (!call.machine.state().host.on) {
    throw refusal(400, "ChassisPowerStateOnRequired", "The host must be on for this.",
                  {"HGX_" + id});
  }
  call.machine.edit().host.gpuCapWatts[id] = static_cast<int>(watts);
  return {.status = 204};
}

Reply listPolicies(const Call& call) {
  requireFound(call, call.machine.profile().computeTray);
  return collection(call, "NvidiaPolicy", {kLeakPolicy});
}

Reply getLeakPolicy(const Call& call) {
  requireFound(call, call.machine.profile().computeTray && call.ids[0] == kLeakPolicy);
  const std::string detectors = "Chassis/Chassis_0/ThermalSubsystem/LeakDetection/LeakDetectors/";
  json::array conditions;
  for (const auto& id : call.machine.profile().leakDetectors) {
    conditions.emplace_back(json::object{{"Property", uriOf(detectors + id + "/#DetectorState")},
                                         {"PropertyStringValue", "Critical"}});
  }
  const json::object reaction{{"CommonReaction", "HardPowerOff"}, {"ReactionDelaySeconds", 0.0}};
  return resource(call, "NvidiaPolicy.v1_0_0",
                  {{"PolicyConditionLogic", "AnyOf"},
                   {"PolicyConditions", conditions},
                   {"PolicyEnabled", call.machine.state().powersOffOnLeak},
                   {"PolicyReactions", json::array(1, reaction)},
                   {"Status", healthStatus()}});
}

Reply patchLeakPolicy(const Call& call) {
  getLeakPolicy(call);
  allowOnly(call.body, {"PolicyEnabled"});
  if (const auto enabled = flagIn(call.body, "PolicyEnabled")) {
    call.machine.edit().powersOffOnLeak = *enabled;
    call.machine.catchUp();
  }
  return {.status = 204};
}

/// LiteOn has only the older of the two properties.
bool hasLocationIndicator(const Call& call) {
  return call.machine.description().hardware != Hardware::LiteOnShelf;
}

}  // namespace

bool hasIndicator(const Call& call) {
  const Profile& profile = call.machine.profile();
  if (!profile.hasBios && hasLocationIndicator(call)) return false;
  return call.path == "Systems/" + profile.system || call.path == "Chassis/" + profile.mainChassis;
}

void addIndicator(const Call& call, json::object& body) {
  if (!hasIndicator(call)) return;
  const bool lit = call.machine.state().identifying;
  body["IndicatorLED"] = lit ? "Blinking" : "Off";
  if (hasLocationIndicator(call)) body["LocationIndicatorActive"] = lit;
}

Reply patchIndicator(const Call& call) {
  if (!hasIndicator(call)) throw refusal(405, "OperationNotAllowed", "PATCH is not allowed here.");
  if (!hasLocationIndicator(call)) allowOnly(call.body, {"IndicatorLED"});
  allowOnly(call.body, {"IndicatorLED", "LocationIndicatorActive"});
  auto lit = flagIn(call.body, "LocationIndicatorActive");
  if (const auto led = choiceIn(call.body, "IndicatorLED", {"Lit", "Blinking", "Off"})) {
    lit = led != "Off";
  }
  if (lit && *lit != call.machine.state().identifying) {
    call.machine.edit().identifying = *lit;
    call.machine.note("identify", {{"on", *lit}});
  }
  return {.status = 204};
}

Routes controlRoutes() {
  constexpr std::string_view kGpu = "Systems/HGX_Baseboard_0/Processors/*/EnvironmentMetrics";
  return {{"GET", kGpu, getGpuEnvironment},
          {"PATCH", kGpu, patchGpuEnvironment},
          {"GET", "Chassis/Chassis_0/Oem/Nvidia/Policies", listPolicies},
          {"GET", "Chassis/Chassis_0/Oem/Nvidia/Policies/*", getLeakPolicy},
          {"PATCH", "Chassis/Chassis_0/Oem/Nvidia/Policies/*", patchLeakPolicy}};
}

}  // namespace rackform::sim
