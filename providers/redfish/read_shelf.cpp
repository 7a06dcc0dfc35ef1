#include <fmt/format.h>

#include <algorithm>

#include "engine/base/text.hpp"
#include "providers/redfish/equipment.hpp"
#include "providers/redfish/read_identity.hpp"
#include "providers/redfish/sensor_map.hpp"

namespace rackform::redfish {
namespace {

std::vector<json::value> readSupplies(Bmc& bmc, JsonView chassis) {
  return bmc.membersBelow(linkIn(chassis), {"PowerSubsystem", "PowerSupplies"}, "Status")
      .value_or(std::vector<json::value>{});
}

/// As it is marked on the shelf.
std::string supplyLabel(JsonView supply) {
  for (const JsonView place : {supply["Location"]["PartLocation"], supply["Location"]}) {
    if (auto label = deviceText(place["ServiceLabel"]); !label.empty()) return label;
  }
  return "PSU " + deviceText(supply["Id"]);
}

/// Unset if it does not say. LiteOn's Status.State is Standby whether it is on or not.
std::optional<bool> supplyIsOn(JsonView supply) {
  if (const auto on = supply["Oem"]["deltaenergysystems"]["Power"].boolean()) return on;
  if (const auto on = supply["PowerState"].boolean()) return on;
  const auto power = powerOf(supply);
  return power ? std::optional(power == Power::On) : std::nullopt;
}

bool lacksInput(JsonView supply) {
  const auto input = supply["LineInputStatus"].view();
  return input == "LossOfInput" || input == "OutOfRange";
}

/// The supplies know better than the chassis, which may speak for the controller alone.
std::optional<Power> shelfPower(JsonView chassis, const std::vector<json::value>& supplies) {
  std::optional<Power> power;
  for (const JsonView supply : supplies) {
    const auto on = isFitted(supply) ? supplyIsOn(supply) : std::nullopt;
    if (on == true) return Power::On;
    if (on) power = Power::Off;
  }
  return power ? power : powerOf(chassis);
}

/// By their URIs, since LiteOn's IDs differ from those.
void readShelfTotals(Bmc& bmc, JsonView chassis, std::map<std::string, double>& readings) {
  static const std::map<std::string, std::string> names{
      {"total_power_in", "drawWatts"},
      {"total_power_out", "loadWatts"},
      {"power_chassis_input_power", "drawWatts"},
      {"power_chassis_output_power", "loadWatts"}};
  const json::value sensors = findIfWorking(bmc, linkIn(chassis["Sensors"]));
  for (const JsonView member : JsonView(sensors)["Members"].items()) {
    const auto name = names.find(lastSegment(linkIn(member)));
    if (name == names.end()) continue;
    const auto watts =
        member["Reading"].exists() ? valueIn(member) : valueIn(findIfWorking(bmc, linkIn(member)));
    if (watts) readings[name->second] = *watts;
  }
}

struct SupplyCount {
  int fitted = 0;
  int working = 0;
  double capacity = 0;
  double largest = 0;
  bool capacityKnown = true;
  std::vector<std::string> remarks;
};

SupplyCount countSupplies(const std::vector<json::value>& supplies, Equipment& shelf) {
  SupplyCount count;
  for (const JsonView supply : supplies) {
    const auto label = supplyLabel(supply);
    if (!isFitted(supply)) {
      count.remarks.push_back("fit a supply in " + label + ", which is empty");
      continue;
    }
    ++count.fitted;
    // Before its health: a supply with a dead feed also reads Critical, and is not to blame.
    if (lacksInput(supply)) {
      count.remarks.push_back("check the feed of " + label + ", which has no usable input");
    } else if (hasFailed(supply)) {
      const auto serial = deviceText(supply["SerialNumber"]);
      count.remarks.push_back("replace " + label + (serial.empty() ? "" : " (" + serial + ")"));
    } else if (shelf.power == Power::On && supplyIsOn(supply) == false) {
      count.remarks.push_back(label + " is off");
      shelf.partlyOn = true;
    } else {
      if (supply["Status"]["Health"].view() == "Warning")
        count.remarks.push_back(label + " shows a warning");
      auto watts = deviceNumber(supply["PowerCapacityWatts"]);
      if (!watts) watts = deviceNumber(supply["CapacityWatts"]);
      ++count.working;
      count.capacityKnown = count.capacityKnown && watts > 0;
      count.capacity += watts.value_or(0);
      count.largest = std::max(count.largest, watts.value_or(0));
    }
  }
  return count;
}

void judgeLoad(const SupplyCount& count, Equipment& shelf) {
  const auto load =
      shelf.readings.find(shelf.readings.contains("loadWatts") ? "loadWatts" : "drawWatts");
  if (load == shelf.readings.end() || load->second <= count.capacity - count.largest) return;
  const auto text =
      fmt::format("it carries {:.0f} W on a capacity of {:.0f} W", load->second, count.capacity);
  if (load->second > count.capacity) {
    shelf.fault = "it is overloaded: " + text;
  } else {
    shelf.notices.push_back("it has no supply to spare: " + text);
  }
}

}  // namespace

Equipment readShelf(Bmc& bmc, JsonView resource) {
  const auto supplies = readSupplies(bmc, resource);
  Equipment shelf{.power = shelfPower(resource, supplies)};
  readShelfTotals(bmc, resource, shelf.readings);
  if (supplies.empty()) {
    shelf.notices.emplace_back("it lists no supplies, so their health is not known");
    return shelf;
  }
  const SupplyCount count = countSupplies(supplies, shelf);
  shelf.readings["fittedSupplies"] = count.fitted;
  shelf.readings["workingSupplies"] = count.working;
  if (count.capacityKnown) shelf.readings["capacityWatts"] = count.capacity;
  const auto remarks = joined(count.remarks, "; ");
  if (count.working == 0) {
    shelf.fault = "none of its supplies works: " + remarks;
    return shelf;
  }
  if (!remarks.empty()) {
    shelf.notices.push_back(
        fmt::format("{} of its {} supplies work: {}", count.working, count.fitted, remarks));
  }
  if (count.capacityKnown) judgeLoad(count, shelf);
  return shelf;
}

void addSupplyVersions(Bmc& bmc, std::map<std::string, std::string>& inventory) {
  const auto isSupply = [](const auto& entry) {
    return lowercase(entry.first).find("psu") != std::string::npos;
  };
  if (std::ranges::any_of(inventory, isSupply)) return;
  for (const JsonView supply : readSupplies(bmc, bmc.equipment())) {
    const auto version = deviceText(supply["FirmwareVersion"]);
    if (isFitted(supply) && !version.empty())
      inventory["FW_PSU_" + deviceText(supply["Id"])] = version;
  }
}

}  // namespace rackform::redfish
