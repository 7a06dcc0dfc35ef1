// The host's BIOS settings, boot options and boot order.

#include "providers/sim/bmc/boot.hpp"

#include <algorithm>

#include "providers/sim/bmc/uefi.hpp"

namespace rackform::sim {
namespace {

std::vector<std::string> overrideTargets() {
  return {"None", "Pxe", "Hdd", "Cd", "Diags", "BiosSetup", "Usb", "UefiHttp"};
}

/// OpenBMC does not list UefiHttp, which NVIDIA's own client sends all the same.
std::vector<std::string> advertisedTargets(const Profile& profile) {
  auto targets = overrideTargets();
  if (profile.openBmc) std::erase(targets, "UefiHttp");
  return targets;
}

std::vector<std::string> overrideModes() {
  return {"Once", "Continuous", "Disabled"};
}

void requireBios(const Call& call) {
  requireHost(call);
  requireFound(call, call.machine.profile().hasBios);
}

Reply getBios(const Call& call) {
  requireBios(call);
  const HostState& host = call.machine.state().host;
  json::object attributes = factoryBios(call.machine.description());
  for (const auto& attribute : host.bios) attributes[attribute.key()] = attribute.value();
  const std::string reset = uriOf(call.path + "/Actions/Bios.ResetBios");
  Reply bios =
      resource(call, "Bios.v1_2_0",
               {{"Id", "BIOS"},
                {"@Redfish.Settings", {{"SettingsObject", linkTo(call.path + "/Settings")}}},
                {"Actions", {{"#Bios.ResetBios", {{"target", reset}}}}},
                {"ResetBiosToDefaultsPending", host.biosResetPending}});
  bios.body["Attributes"] = std::move(attributes);
  return bios;
}

Reply getPendingBios(const Call& call) {
  requireBios(call);
  return resource(call, "Bios.v1_2_0",
                  {{"Id", "BIOS_Settings"}, {"Attributes", call.machine.state().host.pendingBios}});
}

Reply patchPendingBios(const Call& call) {
  requireBios(call);
  allowOnly(call.body, {"Attributes"});
  const JsonView wanted = JsonView(call.body)["Attributes"];
  if (!wanted.exists() || !wanted.value()->is_object()) {
    throw refusal(400, "PropertyMissing", "Attributes is required.", {"Attributes"});
  }
  const DeviceDescription& device = call.machine.description();
  const json::object factory = factoryBios(device);
  for (const auto& attribute : wanted.members()) {
    const std::string name = attribute.key();
    const json::value* usual = factory.if_contains(name);
    if (usual == nullptr) {
      throw refusal(400, "PropertyUnknown", "The BIOS has no attribute " + name + '.', {name});
    }
    if (usual->kind() != attribute.value().kind()) {
      throw badProperty(name, "PropertyValueTypeError", json::serialize(attribute.value()));
    }
    const auto text = JsonView(*usual).view();
    if (text == "Enabled" || text == "Disabled") choiceIn(wanted, name, {"Enabled", "Disabled"});
  }
  for (const auto& attribute : wanted.members()) {
    call.machine.edit().host.pendingBios[attribute.key()] = attribute.value();
  }
  return success();
}

Reply resetBios(const Call& call) {
  requireBios(call);
  allowOnly(call.body, {});
  call.machine.edit().host.biosResetPending = true;
  return success();
}

std::vector<std::string> bootReferences(const Call& call) {
  std::vector<std::string> references;
  for (auto& option : bootOptions(call.machine.description(), call.machine.state().host)) {
    references.push_back(std::move(option.reference));
  }
  return references;
}

std::vector<std::string> liveBootOrder(const Call& call) {
  const auto& order = call.machine.state().host.bootOrder;
  return order.empty() ? bootReferences(call) : order;
}

Reply listBootOptions(const Call& call) {
  requireBios(call);
  return collection(call, "BootOption", bootReferences(call));
}

Reply getBootOption(const Call& call) {
  requireBios(call);
  const auto options = bootOptions(call.machine.description(), call.machine.state().host);
  const auto option = std::ranges::find(options, call.ids[1], &BootOption::reference);
  requireFound(call, option != options.end());
  return resource(call, "BootOption.v1_0_4",
                  {{"BootOptionEnabled", true},
                   {"BootOptionReference", option->reference},
                   {"Description", option->displayName},
                   {"DisplayName", option->displayName},
                   {"UefiDevicePath", option->devicePath}});
}

Reply getBootSettings(const Call& call) {
  requireHost(call);
  requireFound(call, call.machine.profile().computeTray);
  auto order = call.machine.state().host.pendingBootOrder;
  if (order.empty()) {  // As on a real tray, this is no copy of the live order.
    order = liveBootOrder(call);
    std::reverse(order.begin() + 2, order.end());
  }
  json::object boot = bootProperty(call);
  boot["BootOrder"] = jsonArray(order);
  return resource(call, "ComputerSystem.v1_22_0", {{"Boot", boot}});
}

/// The options that an order leaves out follow it, as they were.
std::vector<std::string> completedOrder(const Call& call, const std::vector<std::string>& first) {
  std::vector<std::string> rest = liveBootOrder(call);
  for (const auto& reference : first) {
    if (std::erase(rest, reference) == 0) {
      throw badProperty("BootOrder", "PropertyValueNotInList", reference);
    }
  }
  rest.insert(rest.begin(), first.begin(), first.end());
  return rest;
}

Reply patchBoot(const Call& call) {
  if (hasIndicator(call) && !JsonView(call.body)["Boot"].exists()) return patchIndicator(call);
  requireBios(call);
  const bool tray = call.machine.profile().computeTray;
  const bool toSettings = call.path.ends_with("/Settings");
  requireFound(call, tray || !toSettings);
  allowOnly(call.body, {"Boot"});
  const JsonView boot = JsonView(call.body)["Boot"];
  if (tray && !toSettings) allowOnly(boot, {});
  allowOnly(boot, {"BootOrder", "BootSourceOverrideTarget", "BootSourceOverrideEnabled"});

  HostState host = call.machine.state().host;
  if (const auto order = textsIn(boot, "BootOrder")) {
    (tray ? host.pendingBootOrder : host.bootOrder) = completedOrder(call, *order);
  }
  host.overrideTarget =
      choiceIn(boot, "BootSourceOverrideTarget", overrideTargets()).value_or(host.overrideTarget);
  host.overrideEnabled =
      choiceIn(boot, "BootSourceOverrideEnabled", overrideModes()).value_or(host.overrideEnabled);
  call.machine.edit().host = std::move(host);
  return {.status = 204};
}

}  // namespace

void requireHost(const Call& call) {
  requireFound(call, call.ids[0] == call.machine.profile().system);
}

json::object bootProperty(const Call& call) {
  const HostState& host = call.machine.state().host;
  json::object boot{
      {"BootOrderPropertySelection", "BootOrder"},
      {"BootSourceOverrideEnabled", host.overrideEnabled},
      {"BootSourceOverrideEnabled@Redfish.AllowableValues", jsonArray(overrideModes())},
      {"BootSourceOverrideTarget", host.overrideTarget},
      {"BootSourceOverrideTarget@Redfish.AllowableValues",
       jsonArray(advertisedTargets(call.machine.profile()))}};
  if (call.machine.profile().hasBios) {
    boot["BootOptions"] = linkTo("Systems/" + call.ids[0] + "/BootOptions");
    boot["BootOrder"] = jsonArray(liveBootOrder(call));
  }
  return boot;
}

Routes bootRoutes() {
  return {{"GET", "Systems/*/Bios", getBios},
          {"GET", "Systems/*/Bios/Settings", getPendingBios},
          {"PATCH", "Systems/*/Bios/Settings", patchPendingBios},
          {"POST", "Systems/*/Bios/Actions/Bios.ResetBios", resetBios},
          {"GET", "Systems/*/BootOptions", listBootOptions},
          {"GET", "Systems/*/BootOptions/*", getBootOption},
          {"GET", "Systems/*/Settings", getBootSettings},
          {"PATCH", "Systems/*/Settings", patchBoot},
          {"PATCH", "Systems/*", patchBoot}};
}

}  // namespace rackform::sim
