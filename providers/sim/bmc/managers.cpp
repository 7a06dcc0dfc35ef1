// The BMC and the HMC themselves: restarts and NTP.

#include <algorithm>

#include "providers/sim/bmc/call.hpp"

namespace rackform::sim {
namespace {

std::vector<std::string> managerResetTypes() {
  return {"GracefulRestart", "ForceRestart", "GracefulShutdown"};
}

std::vector<std::string> managerIds(const Call& call) {
  const Profile& profile = call.machine.profile();
  if (profile.computeTray) return {profile.manager, "HGX_BMC_0"};
  return {profile.manager};
}

void requireManager(const Call& call) {
  requireFound(call, std::ranges::count(managerIds(call), call.ids[0]) == 1);
}

Reply listManagers(const Call& call) {
  return collection(call, "Manager", managerIds(call));
}

Reply getManager(const Call& call) {
  requireManager(call);
  const Machine& machine = call.machine;
  const Profile& profile = machine.profile();
  const bool hmc = onHmc(call.ids[0]);
  const std::string image = hmc ? "HGX_FW_BMC_0" : profile.managerImage;
  const std::string chassis =
      "Chassis/" + (profile.computeTray ? call.ids[0] : profile.mainChassis);
  json::object links{{"ActiveSoftwareImage", linkTo("UpdateService/FirmwareInventory/" + image)},
                     {"ManagerForChassis", linksTo({chassis})},
                     {"ManagerInChassis", linkTo(chassis)}};
  if (!profile.system.empty()) {
    links["ManagerForServers"] = linksTo({"Systems/" + (hmc ? "HGX_Baseboard_0" : profile.system)});
  }
  if (machine.description().hardware == Hardware::CoolingUnit) links.erase("ActiveSoftwareImage");
  const auto reset = resetAction(call, "Manager.Reset", "ResetActionInfo", managerResetTypes());
  const auto component = std::ranges::find(profile.firmware, image, &Component::id);
  Reply manager = resource(
      call, "Manager.v1_15_0",
      {{"ManagerType", "BMC"},
       {"Model", profile.openBmc ? "OpenBmc" : "Generic BMC"},
       {"UUID", uuidOf(machine, call.ids[0])},
       {"FirmwareVersion", machine.version(*component)},
       {"DateTime", redfishTime(machine.now())},
       {"DateTimeLocalOffset", "+00:00"},
       {"LastResetTime", redfishTime(hmc ? machine.state().hmcStart : machine.state().bmcStart)},
       {"PowerState", "On"},
       {"Status", healthStatus()},
       {"Actions", {{"#Manager.Reset", reset}}},
       {"Links", links}});
  manager.body["LogServices"] = linkTo(call.path + "/LogServices");
  if (!hmc) manager.body["NetworkProtocol"] = linkTo(call.path + "/NetworkProtocol");
  return manager;
}

Reply getManagerResetInfo(const Call& call) {
  requireManager(call);
  return resetActionInfo(call, managerResetTypes());
}

Reply resetManager(const Call& call) {
  requireManager(call);
  if (resetType(call, managerResetTypes()) == "GracefulShutdown") {
    call.machine.shutDownBmc();
  } else if (onHmc(call.ids[0])) {
    call.machine.restartHmc();
  } else {
    call.machine.restartBmc();
  }
  return success();
}

Reply getNetworkProtocol(const Call& call) {
  requireFound(call, call.ids[0] == call.machine.profile().manager);
  const DeviceState& state = call.machine.state();
  return resource(
      call, "ManagerNetworkProtocol.v1_9_0",
      {{"HostName", "bmc"},
       {"HTTP", {{"Port", nullptr}, {"ProtocolEnabled", false}}},
       {"HTTPS", {{"Port", 443}, {"ProtocolEnabled", true}}},
       {"IPMI", {{"Port", 623}, {"ProtocolEnabled", true}}},
       {"SSH", {{"Port", 22}, {"ProtocolEnabled", true}}},
       {"NTP",
        {{"NTPServers", jsonArray(state.ntpServers)}, {"ProtocolEnabled", state.ntpEnabled}}},
       {"Status", healthStatus()}});
}

Reply patchNetworkProtocol(const Call& call) {
  requireFound(call, call.ids[0] == call.machine.profile().manager);
  allowOnly(call.body, {"NTP"});
  const JsonView ntp = JsonView(call.body)["NTP"];
  allowOnly(ntp, {"NTPServers", "ProtocolEnabled"});
  const auto servers = textsIn(ntp, "NTPServers");
  const auto enabled = flagIn(ntp, "ProtocolEnabled");
  if (servers) call.machine.edit().ntpServers = *servers;
  if (enabled) call.machine.edit().ntpEnabled = *enabled;
  return {.status = 204};
}

}  // namespace

Routes managerRoutes() {
  return {{"GET", "Managers", listManagers},
          {"GET", "Managers/*", getManager},
          {"GET", "Managers/*/ResetActionInfo", getManagerResetInfo},
          {"POST", "Managers/*/Actions/Manager.Reset", resetManager},
          {"GET", "Managers/*/NetworkProtocol", getNetworkProtocol},
          {"PATCH", "Managers/*/NetworkProtocol", patchNetworkProtocol}};
}

}  // namespace rackform::sim
