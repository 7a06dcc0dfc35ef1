#include "providers/redfish/read_identity.hpp"

namespace rackform::redfish {
namespace {

/// Unprogrammed FRU fields hold placeholders.
std::string fruText(JsonView value) {
  auto text = deviceText(value);
  const bool placeholder = text == "N/A" || text == "NA" || text.starts_with('$') ||
                           text.find("XXXXXX") != std::string::npos;
  return placeholder ? "" : text;
}

void fillGaps(Facts& facts, JsonView resource) {
  if (facts.vendor.empty()) facts.vendor = fruText(resource["Manufacturer"]);
  if (facts.model.empty()) facts.model = fruText(resource["Model"]);
  if (facts.serial.empty()) facts.serial = fruText(resource["SerialNumber"]);
  if (!facts.power) facts.power = powerOf(resource);
}

}  // namespace

std::optional<Power> powerOf(JsonView system) {
  const auto state = system["PowerState"].view();
  if (state == "On" || state == "PoweringOn") return Power::On;
  if (state == "Off" || state == "PoweringOff") return Power::Off;
  return std::nullopt;
}

Facts readIdentity(Bmc& bmc, JsonView system) {
  Facts facts{.vendor = fruText(bmc.session().root()["Vendor"])};
  if (const Builder* layout = bmc.layout()) {
    const auto chassis = bmc.find(bmc.chassisUri(layout->serialChassis)).value_or(nullptr);
    facts.serial = fruText(JsonView(chassis)["SerialNumber"]);
  }
  fillGaps(facts, system);
  if (facts.power == Power::On) facts.bootStage = bootProgressOf(system).stage;
  if (!system.exists() && isEquipment(bmc.device())) {
    fillGaps(facts, bmc.equipment());
  } else if (!system.exists()) {
    for (const auto& chassis :
         bmc.members(bmc.rootLink("Chassis"), "ChassisType").value_or(std::vector<json::value>{})) {
      fillGaps(facts, chassis);
    }
  }
  if (facts.model.empty()) facts.model = fruText(bmc.session().root()["Product"]);
  return facts;
}

BootProgress bootProgressOf(JsonView system) {
  using Phase = BootProgress::Phase;
  auto stage = deviceText(system["BootProgress"]["LastState"]);
  const auto oemStage = deviceText(system["BootProgress"]["OemLastState"]);
  if (stage == "OEM" && !oemStage.empty()) stage = oemStage;
  if (stage.empty()) return {Phase::Unreported};
  if (stage == "None" || stage == "OEM") return {Phase::Unknown};
  if (stage == "OSBootStarted" || stage == "OSRunning" || stage == "SetupEntered" ||
      oemStage == "OsIsRunning") {
    return {Phase::Booted, stage};
  }
  if (stage == oemStage) return {Phase::Unknown, stage};
  return {
      stage == "SystemHardwareInitializationComplete" ? Phase::Initialised : Phase::Initialising,
      stage};
}

}  // namespace rackform::redfish
