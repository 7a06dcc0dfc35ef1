#include <fmt/format.h>

#include <algorithm>

#include "engine/base/text.hpp"
#include "providers/redfish/equipment.hpp"

namespace rackform::redfish {
namespace {

constexpr const char* kFlowReading = "flowLitersPerMinute";
constexpr const char* kSupplyReading = "supplyCelsius";

std::optional<Power> coolingPower(JsonView unit) {
  const auto state = unit["Status"]["State"].view();
  if (state.empty() || state == "Absent") return std::nullopt;
  const bool off =
      state == "Disabled" || state == "UnavailableOffline" || state.starts_with("Standby");
  return off ? Power::Off : Power::On;
}

/// The secondary side is the racks'; the primary one is the building's.
void readSecondaryLoop(Bmc& bmc, JsonView unit, std::map<std::string, double>& readings) {
  const auto connectors = bmc.members(linkIn(unit["SecondaryCoolantConnectors"]), "Status");
  if (!connectors) return;
  for (const JsonView connector : *connectors) {
    // What returns has been counted as it left.
    if (connector["CoolantConnectorType"].view() == "Return") continue;
    if (const auto flow = deviceNumber(connector["FlowLitersPerMinute"]["Reading"]))
      readings[kFlowReading] += *flow;
    if (const auto heat = deviceNumber(connector["HeatRemovedkW"]["Reading"]))
      readings["heatRemovedWatts"] += *heat * 1000;
    if (const auto celsius = deviceNumber(connector["SupplyTemperatureCelsius"]["Reading"])) {
      double& highest = readings.try_emplace(kSupplyReading, *celsius).first->second;
      highest = std::max(highest, *celsius);
    }
  }
}

void readPumps(Bmc& bmc, JsonView resource, Equipment& unit, std::vector<std::string>& faults) {
  const auto pumps = bmc.members(linkIn(resource["Pumps"]), "Status");
  if (!pumps || pumps->empty()) return;
  std::vector<std::string> failed;
  std::size_t fitted = 0;
  for (const JsonView pump : *pumps) {
    if (!isFitted(pump)) continue;
    ++fitted;
    if (hasFailed(pump)) failed.push_back("pump " + deviceText(pump["Id"]));
  }
  const auto working = fitted - failed.size();
  unit.readings["fittedPumps"] = static_cast<double>(fitted);
  unit.readings["workingPumps"] = static_cast<double>(working);
  if (working == 0) {
    faults.emplace_back("none of its pumps works");
  } else if (!failed.empty()) {
    unit.notices.push_back(fmt::format("{} of its {} pumps work{}: replace {}", working, fitted,
                                       working == 1 ? "s" : "", joined(failed, ", ")));
  }
}

void judgeCoolant(const CoolingLimits& limits, const std::map<std::string, double>& readings,
                  std::vector<std::string>& faults) {
  const auto flow = readings.find(kFlowReading);
  if (flow == readings.end()) {
    if (limits.minimumLitersPerMinute)
      faults.emplace_back("it shows no flow to hold to minimumFlow");
  } else if (limits.minimumLitersPerMinute && flow->second < *limits.minimumLitersPerMinute) {
    faults.push_back(fmt::format("its flow is {:g} L/min, under the minimum of {:g}", flow->second,
                                 *limits.minimumLitersPerMinute));
  } else if (flow->second <= 0) {
    faults.emplace_back("no coolant flows");
  }
  if (!limits.maximumSupplyCelsius) return;
  const auto supply = readings.find(kSupplyReading);
  if (supply == readings.end()) {
    faults.emplace_back("it shows no supply temperature to hold to maximumSupplyCelsius");
  } else if (supply->second > *limits.maximumSupplyCelsius) {
    faults.push_back(fmt::format("it supplies coolant at {:g} C, over the maximum of {:g}",
                                 supply->second, *limits.maximumSupplyCelsius));
  }
}

}  // namespace

Equipment readCoolingUnit(Bmc& bmc, JsonView resource) {
  Equipment unit{.power = coolingPower(resource),
                 .switchable = resource["Actions"]["#CoolingUnit.SetMode"]["target"].exists()};
  std::vector<std::string> faults;
  readSecondaryLoop(bmc, resource, unit.readings);
  readPumps(bmc, resource, unit, faults);
  if (unit.power != Power::Off) judgeCoolant(bmc.intent().cooling, unit.readings, faults);
  unit.fault = joined(faults, "; ");
  return unit;
}

}  // namespace rackform::redfish
