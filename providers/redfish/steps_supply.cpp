// Switching a power shelf's outputs, or a cooling unit. On means fit to serve a rack.

#include <fmt/format.h>

#include <algorithm>

#include "engine/base/text.hpp"
#include "engine/contract/enum_names.hpp"
#include "providers/redfish/equipment.hpp"
#include "providers/redfish/leaks.hpp"
#include "providers/redfish/steps.hpp"

namespace rackform::redfish {
namespace {

constexpr Duration kLongestSwitching = std::chrono::minutes(1);
constexpr Duration kLongestRunUp = std::chrono::minutes(5);

struct SupplyCommand {
  std::string target;  // Empty if the device offers none.
  json::object body;
};

std::string deltaTarget(Bmc& bmc, bool on) {
  const auto shelves =
      bmc.membersBelow(bmc.rootLink("PowerEquipment"), {"PowerShelves"}, "EquipmentType");
  if (!shelves) return {};
  for (const JsonView shelf : *shelves) {
    const JsonView actions = shelf["Oem"]["deltaenergysystems"]["Actions"];
    const JsonView action = actions[on ? "#PowerShelf.TurnOnPSUs" : "#PowerShelf.TurnOffPSUs"];
    if (action["target"].exists()) return action["target"].text();
  }
  return {};
}

SupplyCommand supplyCommand(Bmc& bmc, JsonView resource, bool on) {
  const JsonView actions = resource["Actions"];
  if (bmc.device().role == Role::Cooling) {
    return {actions["#CoolingUnit.SetMode"]["target"].text(),
            {{"Mode", on ? "Enabled" : "Disabled"}}};
  }
  const char* type = on ? "On" : "ForceOff";
  // LiteOn names each action, and its one parameter, after what it does.
  if (const JsonView action = actions[fmt::format("#Chassis.{}", type)]; action["target"].exists())
    return {action["target"].text(), {{fmt::format("{}Type", type), type}}};
  if (auto target = deltaTarget(bmc, on); !target.empty()) return {std::move(target), {}};
  const JsonView reset = actions["#Chassis.Reset"];
  if (std::ranges::count(allowedResets(bmc, reset), type) == 0) return {};
  return {reset["target"].text(), {{"ResetType", type}}};
}

bool switchesOn(const Call& call) {
  return call.argument("to") == "On";
}

std::string supplyState(const Equipment& equipment) {
  return equipment.power ? std::string(enumName(*equipment.power)) : "unknown";
}

/// Why a unit that runs must not serve a rack; empty if it may.
std::string whyUnfit(const Call& call, const Equipment& equipment) {
  const auto leaks = leaksAmong(readLeakDetectors(call.bmc));
  return leaks.empty() ? equipment.fault : "leak detector " + leaks;
}

Report checkSupply(const Call& call) {
  if (call.attempt.stage == Attempt::Stage::InDoubt) return call.keepPolling();
  const json::value resource = call.bmc.equipment();
  const Equipment equipment = readEquipment(call.bmc, resource);
  const auto state = supplyState(equipment);
  if (auto moved = call.movedOn("power", "power", state)) return *moved;
  if (state == call.argument("to")) {
    const auto unfit = switchesOn(call) ? whyUnfit(call, equipment) : "";
    if (!unfit.empty()) return Report::ended({Outcome::Blocked, unfit, Remedy::Plan});
    return powerReached(call);
  }
  if (switchesOn(call) && !equipment.fault.empty())
    return Report::ended({Outcome::Blocked, equipment.fault, Remedy::Plan});
  if (supplyCommand(call.bmc, resource, switchesOn(call)).target.empty())
    return Report::failed("it offers no action that switches it");
  return call.readyIfSafe(resource, {}, "it is still " + state);
}

Report startSupply(const Call& call) {
  const auto command = supplyCommand(call.bmc, call.bmc.equipment(), switchesOn(call));
  rememberPower(call);
  call.bmc.post(command.target, command.body);
  return Report::running({}, std::chrono::seconds(2));
}

Report pollSupply(const Call& call) {
  const Equipment equipment = readEquipment(call.bmc, call.bmc.equipment());
  const bool early = call.sinceStart() < kLongestSwitching;
  if (const auto state = supplyState(equipment); state != call.argument("to")) {
    if (early) return call.keepPolling();
    return Report::ready(
        {}, fmt::format("it is still {} after {}", state, formatDuration(call.sinceStart())));
  }
  if (!switchesOn(call)) return Report::done();
  if (equipment.partlyOn && early) return call.keepPolling("waiting for its other supplies");
  if (equipment.fault.empty()) return Report::done();
  if (call.sinceStart() < kLongestRunUp) return call.keepPolling("waiting for it to run up");
  return Report::failed(fmt::format("{} after it was switched on, {}",
                                    formatDuration(kLongestRunUp), equipment.fault));
}

}  // namespace

const Verb kSupplyVerb{checkSupply, startSupply, pollSupply};

}  // namespace rackform::redfish
