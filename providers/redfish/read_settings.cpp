#include "providers/redfish/read_settings.hpp"

#include <algorithm>

#include "engine/base/names.hpp"
#include "engine/base/text.hpp"
#include "providers/redfish/equipment.hpp"
#include "providers/redfish/leaks.hpp"
#include "providers/redfish/sensor_map.hpp"

namespace rackform::redfish {
namespace {

std::optional<BiosValue> biosValueOf(const json::value& value) {
  if (value.is_string()) return BiosValue{BiosValue::Type::Text, printable(value.get_string())};
  if (value.is_bool()) return BiosValue{BiosValue::Type::Boolean, json::serialize(value)};
  if (value.is_number()) return BiosValue{BiosValue::Type::Number, json::serialize(value)};
  return std::nullopt;  // Passwords read as null.
}

std::string nearestAttribute(const std::string& name, const json::object& attributes) {
  std::vector<std::string> names;
  for (const auto& member : attributes) names.push_back(printable(member.key(), 100));
  return nearest(name, names).value_or("");
}

void readPendingBios(Bmc& bmc, const json::object& attributes, BiosState& state) {
  // Some BMCs list only what is pending here, and others every attribute.
  const auto settings = bmc.find(state.settingsUri).value_or(nullptr);
  for (const auto& member : JsonView(settings)["Attributes"].members()) {
    const auto* current = attributes.if_contains(member.key());
    if (current == nullptr || *current == member.value()) continue;
    if (const auto value = biosValueOf(member.value())) {
      state.pending[printable(member.key())] = value->text;
    }
  }
}

}  // namespace

FirmwareVersions readFirmware(Bmc& bmc) {
  FirmwareVersions versions;
  const auto inventory =
      bmc.membersBelow(bmc.rootLink("UpdateService"), {"FirmwareInventory"}, "Version");
  if (inventory) {
    for (const JsonView entry : *inventory) {
      if (entry["Id"].exists()) versions[deviceText(entry["Id"])] = deviceText(entry["Version"]);
    }
  }
  if (bmc.device().role == Role::PowerShelf) addSupplyVersions(bmc, versions);
  if (bmc.device().role == Role::Cooling && versions.empty()) {
    const json::value unit = bmc.equipment();
    const auto version = deviceText(JsonView(unit)["FirmwareVersion"]);
    if (!version.empty()) versions["CDU"] = version;
  }
  return versions;
}

std::string settingsUriOf(Bmc& bmc, JsonView resource) {
  auto uri = linkIn(resource["@Redfish.Settings"]["SettingsObject"]);
  if (!uri.empty() || !bmc.isAmi() || linkIn(resource).empty()) return uri;
  uri = linkIn(resource) + "/SD";  // AMI does not always link to it.
  return bmc.find(uri) ? uri : "";
}

std::optional<BiosState> readBios(Bmc& bmc, JsonView system,
                                  const std::map<std::string, std::string>* wanted) {
  BiosState state{.uri = linkIn(system["Bios"])};
  const auto body = bmc.find(state.uri);
  if (!body) return std::nullopt;
  const JsonView bios = *body;
  const json::object& attributes = bios["Attributes"].members();
  const auto keep = [&](std::string_view name) {
    const auto* member = attributes.if_contains(name);
    const auto value = member != nullptr ? biosValueOf(*member) : std::nullopt;
    if (value) state.current[printable(name)] = *value;
    return value.has_value();
  };
  if (wanted == nullptr) {
    for (const auto& member : attributes) keep(member.key());
  } else {
    for (const auto& [name, value] : *wanted) {
      if (!keep(name)) state.unknown[name] = nearestAttribute(name, attributes);
    }
  }
  const auto applyTimes = bios["@Redfish.Settings"]["SupportedApplyTimes"].texts();
  state.wantsApplyTime = std::ranges::count(applyTimes, "OnReset") > 0;
  state.settingsUri = settingsUriOf(bmc, bios);
  readPendingBios(bmc, attributes, state);
  return state;
}

std::optional<BootState> readBoot(Bmc& bmc, JsonView system) {
  const JsonView boot = system["Boot"];
  if (!boot["BootOrder"].exists()) return std::nullopt;
  BootState state;
  for (const auto& reference : boot["BootOrder"].items())
    state.order.push_back(deviceText(reference));
  const auto options = bmc.members(linkIn(boot["BootOptions"]), "DisplayName");
  if (!options) return state;
  for (const JsonView option : *options) {
    const auto* key = option["BootOptionReference"].exists() ? "BootOptionReference" : "Id";
    state.options.push_back({deviceText(option[key]), deviceText(option["DisplayName"]),
                             printable(option["UefiDevicePath"].view(), 1000)});
  }
  return state;
}

std::vector<std::string> readPendingBootOrder(Bmc& bmc, JsonView system) {
  const auto settings = bmc.find(settingsUriOf(bmc, system)).value_or(nullptr);
  return JsonView(settings)["Boot"]["BootOrder"].texts();
}

std::optional<NtpState> readNtp(Bmc& bmc) {
  const auto body = bmc.findBelow(bmc.managerUri(), "NetworkProtocol").value_or(nullptr);
  const JsonView ntp = JsonView(body)["NTP"];
  if (!ntp.exists()) return std::nullopt;
  NtpState state{.uri = linkIn(body), .enabled = ntp["ProtocolEnabled"].boolean().value_or(true)};
  for (const auto& server : ntp["NTPServers"].items()) {
    if (auto name = deviceText(server); !name.empty()) state.servers.push_back(std::move(name));
  }
  return state;
}

std::vector<GpuCap> readGpuCaps(Bmc& bmc) {
  std::vector<GpuCap> caps;
  const auto systems = bmc.rootLink("Systems");
  if (systems.empty()) return caps;
  for (const auto& processor : bmc.memberUris(systems + "/HGX_Baseboard_0/Processors")) {
    GpuCap cap{.gpu = lastSegment(processor), .uri = processor + "/EnvironmentMetrics"};
    if (!cap.gpu.starts_with("GPU")) continue;
    const json::value metrics = findIfWorking(bmc, cap.uri);
    const JsonView limit = JsonView(metrics)["PowerLimitWatts"];
    cap.watts = deviceNumber(limit["SetPoint"]).value_or(0);
    if (cap.watts <= 0) continue;
    cap.lowest = deviceNumber(limit["AllowableMin"]);
    cap.highest = deviceNumber(limit["AllowableMax"]);
    caps.push_back(std::move(cap));
  }
  return caps;
}

std::optional<LeakPolicy> readLeakPolicy(Bmc& bmc) {
  const auto chassis = leakChassisUri(bmc);
  if (chassis.empty()) return std::nullopt;
  for (const char* folder : {"/Oem/Nvidia/Policies", "/Policies"}) {
    const auto uri = chassis + folder + "/LeakDetectionPolicy";
    const auto policy = bmc.find(uri).value_or(nullptr);
    if (const auto enabled = JsonView(policy)["PolicyEnabled"].boolean())
      return LeakPolicy{uri, *enabled};
  }
  return std::nullopt;
}

Accounts readAccounts(Bmc& bmc) {
  const auto members = bmc.membersBelow(bmc.rootLink("AccountService"), {"Accounts"}, "UserName");
  if (!members) throw Error("the BMC lists no accounts");
  Accounts accounts;
  for (const JsonView account : *members) {
    const auto name = deviceText(account["UserName"]);
    if (!name.empty()) {
      accounts.byName[name] = {linkIn(account), deviceText(account["RoleId"]),
                               account["Enabled"].boolean().value_or(true)};
    } else if (accounts.freeSlot.empty() && account["Id"].view() != "1") {  // Slot 1 is reserved.
      accounts.freeSlot = linkIn(account);
    }
  }
  return accounts;
}

}  // namespace rackform::redfish
