#include <fmt/format.h>

#include <algorithm>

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

namespace rackform::cli {
namespace {

bool isReachable(const Sighting& sighting) {
  return sighting.observation.state != Observation::State::Unreachable;
}

std::string powerText(const Facts& facts) {
  return facts.power ? std::string(enumName(*facts.power)) : "";
}

void printDiscoveryJson(const std::vector<Sighting>& sightings, const Workspace& workspace) {
  json::array devices;
  for (const auto& sighting : sightings) {
    const Facts& facts = sighting.observation.facts;
    devices.emplace_back(json::object{{"name", sighting.resource.device},
                                      {"reachable", isReachable(sighting)},
                                      {"error", textOrNull(sighting.observation.reason)},
                                      {"vendor", textOrNull(facts.vendor)},
                                      {"model", textOrNull(facts.model)},
                                      {"serial", textOrNull(facts.serial)},
                                      {"power", textOrNull(powerText(facts))},
                                      {"firmware", valuesToJson(facts.firmware)}});
  }
  json::object document{{"site", workspace.site().name}, {"simulated", workspace.simulated()}};
  document["devices"] = std::move(devices);
  printJson(std::move(document));
}

/// One row for each set of components that a set of devices runs at one version.
std::string firmwareTable(const std::vector<Sighting>& sightings) {
  std::map<std::pair<std::string, std::string>, std::vector<std::string>> devices;
  for (const auto& [resource, observation] : sightings) {
    for (const auto& entry : observation.facts.firmware) devices[entry].push_back(resource.device);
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

std::string unreadText(const std::vector<Sighting>& sightings, const Options& options) {
  std::vector<Trouble> unread;
  for (const auto& sighting : sightings) {
    const auto& [resource, seen] = sighting;
    if (seen.reason.empty()) continue;
    unread.push_back({resource.device, isReachable(sighting) ? "not readable yet" : "unreachable",
                      seen.reason, seen.remedy == Remedy::Plan ? Remedy::Discover : seen.remedy});
  }
  return unread.empty() ? "" : "\nNot read\n" + troubleText(options, unread);
}

void printDiscoveryText(const std::vector<Sighting>& sightings, const Workspace& workspace) {
  std::vector<std::vector<std::string>> rows{{"NAME", "VENDOR", "MODEL", "SERIAL", "POWER"}};
  for (const auto& [resource, observation] : sightings) {
    if (!observation.reason.empty()) continue;
    const Facts& facts = observation.facts;
    rows.push_back({resource.device, facts.vendor, facts.model, facts.serial, powerText(facts)});
  }
  printResult(fmt::format("Site {}\n{}{}{}", workspace.title(),
                          rows.size() > 1 ? "\n" + table(rows) : "", firmwareTable(sightings),
                          unreadText(sightings, workspace.options())));
}

void emitSite(const std::vector<Sighting>& sightings, const Workspace& workspace,
              const std::string& file) {
  std::map<std::string, Facts> found;
  for (const auto& [resource, observation] : sightings) {
    if (observation.state == Observation::State::Present)
      found[resource.device] = observation.facts;
  }
  printProgress(unreadText(sightings, workspace.options()));
  if (found.empty()) throw Error("no device could be read, so there is no site to write");
  printProgress(
      "Not carried over, so copy any that you need: accounts, and the documents of the "
      "kinds\nFirmwareBaseline, Policy, RackModel and Builder.\n");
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
  const Environment& environment = workspace.connect();
  const auto sightings =
      observeAll(resourcesOf(environment.providers, workspace.selectedActive(), false),
                 file ? Provider::Depth::Everything : Provider::Depth::Identity, environment);
  if (file) emitSite(sightings, workspace, *file);
  if (options.json) {
    printDiscoveryJson(sightings, workspace);
  } else if (!file) {
    printDiscoveryText(sightings, workspace);
  }
  return options.allowUnreachable || std::ranges::all_of(sightings, isReachable) ? kExitSuccess
                                                                                 : kExitError;
}

}  // namespace rackform::cli
