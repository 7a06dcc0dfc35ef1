#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "cli/commands.hpp"
#include "cli/views/output.hpp"
#include "cli/views/site_yaml.hpp"
#include "cli/views/trouble.hpp"
#include "cli/workspace.hpp"
#include "engine/base/files.hpp"
#include "engine/base/names.hpp"
#include "engine/contract/enum_names.hpp"
#include "engine/contract/step_json.hpp"
#include "engine/run/observe.hpp"
#include "providers/redfish/machine_state.hpp"

namespace rackform::cli {
namespace {

/// All that the providers saw of one device. Its BMC, if it has one, decides whether it counts as
/// read.
struct Discovery {
  std::string name;
  Observation seen;
  std::vector<std::string> remarks;  // Why something besides the BMC could not be read.
  std::vector<std::string> notices;

  bool reachable() const { return seen.state != Observation::State::Unreachable; }
};

using Discoveries = std::vector<Discovery>;

void addToDiscovery(Discovery& device, const Sighting& other) {
  const auto& [resource, seen] = other;
  if (!seen.reason.empty()) device.remarks.push_back(resource.owner + ": " + seen.reason);
  Facts& facts = device.seen.facts;
  facts.firmware.insert(seen.facts.firmware.begin(), seen.facts.firmware.end());
  facts.readings.insert(seen.facts.readings.begin(), seen.facts.readings.end());
}

std::vector<std::string> equipmentNotices(const Sighting& sighting,
                                          const Environment& environment) {
  const auto& [resource, seen] = sighting;
  if (!redfish::isEquipment(environment.site.inventory.at(resource.device)) || !seen.reason.empty())
    return {};
  Diff findings = environment.providers.named(resource.owner).diff(resource, seen);
  if (findings.obstacle)
    findings.notices.insert(findings.notices.begin(), findings.obstacle->reason);
  for (auto& notice : findings.notices) notice = environment.safe(notice);
  return std::move(findings.notices);
}

Discoveries discoverAll(Workspace& workspace, Provider::Depth depth) {
  const Environment& environment = workspace.connect();
  auto devices = workspace.selectedActive();
  std::erase_if(devices, [&](const std::string& name) {
    const Role role = workspace.site().inventory.at(name).role;
    // A site that is emitted has no Fabric.
    return role == Role::Service || (role == Role::FabricSwitch && workspace.options().emitSite);
  });
  const auto decides = [&](const Resource& resource) {
    return resource.owner == redfish::kProviderName ||
           !workspace.site().inventory.at(resource.device).hasBmc();
  };
  auto sightings =
      observeAll(resourcesOf(environment.providers, devices, false), depth, environment);
  Discoveries found;
  std::map<std::string, std::size_t> positions;
  for (auto& sighting : sightings) {
    if (!decides(sighting.resource)) continue;
    auto notices = equipmentNotices(sighting, environment);
    positions[sighting.resource.device] = found.size();
    found.push_back(
        {sighting.resource.device, std::move(sighting.observation), {}, std::move(notices)});
  }
  for (const auto& sighting : sightings) {
    if (!decides(sighting.resource))
      addToDiscovery(found[positions.at(sighting.resource.device)], sighting);
  }
  return found;
}

std::string powerText(const Facts& facts) {
  return facts.power ? std::string(enumName(*facts.power)) : "";
}

void printDiscoveryJson(const Discoveries& found, const Workspace& workspace) {
  json::array devices;
  for (const auto& device : found) {
    const Facts& facts = device.seen.facts;
    json::object readings;
    for (const auto& [name, value] : facts.readings) {
      // A whole number would otherwise be written as 1.749E3.
      const bool whole = value == std::trunc(value) && std::abs(value) < 1e15;
      readings[name] = whole ? json::value(static_cast<std::int64_t>(value)) : json::value(value);
    }
    devices.emplace_back(
        json::object{{"name", device.name},
                     {"reachable", device.reachable()},
                     {"error", textOrNull(device.seen.reason)},
                     {"vendor", textOrNull(facts.vendor)},
                     {"model", textOrNull(facts.model)},
                     {"serial", textOrNull(facts.serial)},
                     {"power", textOrNull(powerText(facts))},
                     {"firmware", valuesToJson(facts.firmware)},
                     {"role", nameOf(workspace.site().inventory.at(device.name).role)},
                     {"leak", textOrNull(facts.leak)},
                     {"bootStage", textOrNull(facts.bootStage)},
                     {"readings", readings},
                     {"notices", jsonArray(device.notices)},
                     {"remarks", jsonArray(device.remarks)}});
  }
  json::object document{{"site", workspace.site().name}, {"simulated", workspace.simulated()}};
  document["devices"] = std::move(devices);
  printJson(std::move(document));
}

/// One row for each set of components that a set of devices runs at one version.
std::string firmwareTable(const Discoveries& found) {
  std::map<std::pair<std::string, std::string>, std::vector<std::string>> devices;
  for (const auto& device : found) {
    for (const auto& entry : device.seen.facts.firmware) devices[entry].push_back(device.name);
  }
  std::map<std::pair<std::string, std::string>, std::vector<std::string>> components;
  for (const auto& [entry, names] : devices)
    components[{folded(names), entry.second}].push_back(entry.first);
  std::vector<std::vector<std::string>> rows;
  for (const auto& [shared, ids] : components) {
    for (const auto& id : foldNames(ids)) rows.push_back({shared.first, id, shared.second});
  }
  std::ranges::sort(rows);
  return rows.empty() ? "" : "\nFirmware\n" + table(rows, "  ");
}

std::string readingText(const Facts& facts, const char* name, const char* unit) {
  const auto found = facts.readings.find(name);
  return found == facts.readings.end() ? "-" : fmt::format("{:g}{}", found->second, unit);
}

std::string workingText(const Facts& facts, const char* working, const char* fitted) {
  if (!facts.readings.contains(fitted)) return "-";
  return readingText(facts, working, " of ") + readingText(facts, fitted, "");
}

std::string equipmentTables(const Discoveries& found, const Inventory& inventory) {
  std::vector<std::vector<std::string>> shelves{{"NAME", "SUPPLIES", "DRAW", "LOAD", "CAPACITY"}};
  std::vector<std::vector<std::string>> units{{"NAME", "PUMPS", "FLOW", "SUPPLY", "HEAT"}};
  for (const auto& device : found) {
    if (!device.seen.reason.empty()) continue;
    const Facts& facts = device.seen.facts;
    const Role role = inventory.at(device.name).role;
    if (role == Role::PowerShelf) {
      shelves.push_back({device.name, workingText(facts, "workingSupplies", "fittedSupplies"),
                         readingText(facts, "drawWatts", " W"),
                         readingText(facts, "loadWatts", " W"),
                         readingText(facts, "capacityWatts", " W")});
    } else if (role == Role::Cooling) {
      units.push_back({device.name, workingText(facts, "workingPumps", "fittedPumps"),
                       readingText(facts, "flowLitersPerMinute", " L/min"),
                       readingText(facts, "supplyCelsius", " C"),
                       readingText(facts, "heatRemovedWatts", " W")});
    }
  }
  return (shelves.size() > 1 ? "\nPower shelves\n" + table(shelves, "  ") : "") +
         (units.size() > 1 ? "\nCooling units\n" + table(units, "  ") : "");
}

std::string findingsText(const Discoveries& found, const Options& options) {
  std::vector<Trouble> leaks;
  std::vector<Trouble> others;
  for (const auto& device : found) {
    const auto& leak = device.seen.facts.leak;
    if (!leak.empty()) leaks.push_back({device.name, "LEAK", leak});
    for (const auto& notice : device.notices) others.push_back({device.name, "notice", notice});
  }
  leaks.insert(leaks.end(), others.begin(), others.end());
  return leaks.empty() ? "" : "\nNeeds attention\n" + troubleText(options, leaks);
}

std::string unreadText(const Discoveries& found, const Options& options) {
  std::vector<Trouble> unread;
  for (const auto& device : found) {
    const Observation& seen = device.seen;
    if (seen.reason.empty()) {
      for (const auto& remark : device.remarks) unread.push_back({device.name, "in part", remark});
      continue;
    }
    unread.push_back({device.name, device.reachable() ? "not readable yet" : "unreachable",
                      seen.reason, seen.remedy == Remedy::Plan ? Remedy::Discover : seen.remedy});
  }
  return unread.empty() ? "" : "\nNot read\n" + troubleText(options, unread);
}

void printDiscoveryText(const Discoveries& found, const Workspace& workspace) {
  std::vector<std::vector<std::string>> rows{{"NAME", "VENDOR", "MODEL", "SERIAL", "POWER"}};
  for (const auto& device : found) {
    if (!device.seen.reason.empty()) continue;
    const Facts& facts = device.seen.facts;
    rows.push_back({device.name, facts.vendor, facts.model, facts.serial, powerText(facts)});
  }
  printResult(fmt::format(
      "Site {}\n{}{}{}{}{}", workspace.title(), rows.size() > 1 ? "\n" + table(rows) : "",
      equipmentTables(found, workspace.site().inventory), firmwareTable(found),
      unreadText(found, workspace.options()), findingsText(found, workspace.options())));
}

void emitSite(const Discoveries& devices, const Workspace& workspace, const std::string& file) {
  std::map<std::string, Facts> found;
  for (const auto& device : devices) {
    if (device.seen.state == Observation::State::Present) found[device.name] = device.seen.facts;
  }
  printProgress(unreadText(devices, workspace.options()) +
                findingsText(devices, workspace.options()));
  if (found.empty()) throw Error("no device could be read, so there is no site to write");
  printProgress(
      "Not carried over, so copy any that you need: accounts, hosts, GPU power caps, leak "
      "policies,\nand the documents of every kind but Site, Rack, Server and CoolingUnit.\n");
  if (file.empty()) {
    printResult(adoptingSite(workspace.site(), found, workspace.site().directory));
    return;
  }
  const auto directory = std::filesystem::absolute(file).parent_path();
  std::filesystem::create_directories(directory);
  replaceFile(file, adoptingSite(workspace.site(), found, directory));
  printProgress("Wrote " + file + ".\n");
}

}  // namespace

int runDiscover(const Options& options) {
  Workspace workspace(options);
  const auto& file = options.emitSite;
  if (file && file->empty() && options.json) throw Error("with --json, --emit-site needs a file");
  if (file && !file->empty() && std::filesystem::exists(*file)) {
    throw Error(*file + " is already there, and --emit-site overwrites nothing");
  }
  const Discoveries found =
      discoverAll(workspace, file ? Provider::Depth::Everything : Provider::Depth::Identity);
  if (file) emitSite(found, workspace, *file);
  if (options.json) {
    printDiscoveryJson(found, workspace);
  } else if (!file) {
    printDiscoveryText(found, workspace);
  }
  const bool allRead = std::ranges::all_of(found, &Discovery::reachable);
  return options.allowUnreachable || allRead ? kExitSuccess : kExitError;
}

}  // namespace rackform::cli
