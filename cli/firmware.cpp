#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "cli/commands.hpp"
#include "cli/views/output.hpp"
#include "cli/views/trouble.hpp"
#include "cli/workspace.hpp"
#include "engine/base/names.hpp"
#include "engine/base/text.hpp"
#include "engine/domain/package.hpp"
#include "engine/domain/versions.hpp"
#include "engine/domain/versions_fleet.hpp"
#include "engine/run/observe.hpp"

namespace rackform::cli {
namespace {

using FirmwareStanding = RunningVersion::Standing;

struct FirmwareSection {
  FirmwareStanding standing;
  const char* key;
  const char* title;
  const char* wantedColumn;  // Null if there is none.
};

constexpr std::array<FirmwareSection, 4> kFirmwareSections{{
    {FirmwareStanding::OffBaseline, "off-baseline", "Off the baseline", "BASELINE"},
    {FirmwareStanding::Minority, "minority", "In no baseline, and unlike their peers", "PEERS RUN"},
    {FirmwareStanding::OnBaseline, "on-baseline", "On the baseline", nullptr},
    {FirmwareStanding::Uncovered, "no-baseline", "In no baseline", nullptr},
}};

struct FleetFirmware {
  std::vector<VersionGroup> groups;
  std::vector<Trouble> unread;
};

/// What the device's baseline gives for an inventory entry, by its most specific glob.
std::string baselineVersion(const Site& site, const Device& device, const std::string& id,
                            const std::string& running) {
  std::string wanted;
  std::size_t longest = 0;
  for (const Route route : {Route::Bmc, Route::Host, Route::SwitchOs}) {
    for (const Bundle* bundle : bundlesFor(site, device, route)) {
      // Which of a header's images is the right one is for the provider's diff to say.
      const bool byHeader = bundle->package && bundle->package->givesVersions;
      for (const auto* image :
           byHeader ? bundle->package->imagesFor(id) : std::vector<const Package::Image*>{}) {
        if (sameVersion(image->version, running)) return image->version;
      }
      for (const auto& [glob, version] : bundle->versions) {
        const auto literal =
            glob.size() + 1 - static_cast<std::size_t>(std::ranges::count(glob, '*'));
        // Both makers of shelves name their supplies alike.
        const bool better =
            literal > longest || (literal == longest && sameVersion(version, running));
        if (!better || !globMatches(glob, id)) continue;
        longest = literal;
        wanted = version;
      }
    }
  }
  return wanted;
}

/// Inventory ID -> version, for what the provider would flash or misses.
Values dueVersions(const Diff& diff) {
  constexpr std::string_view kPrefix = "firmware.";
  Values due;
  for (const auto& change : diff.changes) {
    for (const auto& field : change.fields) {
      // A flash that only awaits its verification is listed under its role.
      if (field.field.starts_with(kPrefix) && field.from != "flashed")
        due[field.field.substr(kPrefix.size())] = field.to;
    }
  }
  return due;
}

void addRunningVersions(const Site& site, const Sighting& sighting, const Diff& diff,
                        Values firmware, const std::string& model,
                        std::vector<RunningVersion>& running) {
  const Device& device = site.inventory.at(sighting.resource.device);
  const Values due = dueVersions(diff);
  for (const auto& entry : due) firmware.try_emplace(entry.first);
  for (const auto& [id, version] : firmware) {
    RunningVersion one{device.name, model, id, version};
    one.wanted = due.contains(id) ? due.at(id) : baselineVersion(site, device, id, version);
    const bool current = !due.contains(id) && sameVersion(one.wanted, version);
    // A shelf passes over another maker's bundles, and only its provider knows which those are.
    if (device.role == Role::PowerShelf && !current && !due.contains(id) && !diff.obstacle)
      one.wanted.clear();
    if (!one.wanted.empty())
      one.standing = current ? FirmwareStanding::OnBaseline : FirmwareStanding::OffBaseline;
    running.push_back(std::move(one));
  }
}

/// A provider reads only what the site declares, so one that showed no versions is asked again.
std::vector<Sighting> sightFirmware(const std::set<std::string>& devices,
                                    const Environment& environment, std::vector<Values>& versions) {
  auto sightings = observeAll(resourcesOf(environment.providers, devices, false),
                              Provider::Depth::Declared, environment);
  std::vector<Resource> again;
  std::vector<std::size_t> positions;
  versions.resize(sightings.size());
  for (std::size_t at = 0; at < sightings.size(); ++at) {
    const auto& [resource, seen] = sightings[at];
    versions[at] = seen.facts.firmware;
    if (seen.state != Observation::State::Present || !seen.facts.firmware.empty()) continue;
    again.push_back(resource);
    positions.push_back(at);
  }
  auto identities = observeAll(again, Provider::Depth::Identity, environment);
  for (std::size_t at = 0; at < identities.size(); ++at) {
    versions[positions[at]] = identities[at].observation.facts.firmware;
    if (identities[at].observation.state == Observation::State::Unreachable)
      sightings[positions[at]] = std::move(identities[at]);
  }
  return sightings;
}

Trouble unreadFirmware(const Sighting& sighting) {
  const auto& [resource, seen] = sighting;
  const bool lost = seen.state == Observation::State::Unreachable;
  const auto reason =
      seen.reason.empty() ? "its host is off, which hides some versions" : seen.reason;
  return {resource.device, lost ? "unreachable" : "not readable yet",
          resource.hosted ? resource.owner + ": " + reason : reason,
          lost ? seen.remedy : Remedy::Apply};
}

FleetFirmware readFleetFirmware(Workspace& workspace) {
  const Environment& environment = workspace.connectToPlan();
  const Site& site = environment.site;
  auto devices = workspace.selectedActive();
  std::erase_if(devices, [&](const auto& name) { return !site.inventory.at(name).hasBmc(); });
  std::vector<Values> versions;
  const auto sightings = sightFirmware(devices, environment, versions);

  std::map<std::string, std::string> models;
  for (const auto& [resource, seen] : sightings) {
    const auto role = nameOf(site.inventory.at(resource.device).role);
    if (!resource.hosted && !seen.facts.vendor.empty())
      models.try_emplace(resource.device,
                         fmt::format("{} {} {}", role, seen.facts.vendor, seen.facts.model));
  }
  FleetFirmware fleet;
  std::vector<RunningVersion> running;
  std::set<std::string> unread;
  for (std::size_t at = 0; at < sightings.size(); ++at) {
    const auto& [resource, seen] = sightings[at];
    if (seen.state == Observation::State::Present) {
      const Diff diff = environment.providers.named(resource.owner).diff(resource, seen);
      addRunningVersions(site, sightings[at], diff, versions[at], models[resource.device], running);
    } else if (seen.state != Observation::State::Absent && unread.insert(resource.device).second) {
      fleet.unread.push_back(unreadFirmware(sightings[at]));
    }
  }
  fleet.groups = groupVersions(std::move(running));
  return fleet;
}

std::size_t devicesStanding(const FleetFirmware& fleet, FirmwareStanding standing) {
  std::set<std::string> devices;
  for (const auto& group : fleet.groups) {
    if (group.standing == standing) devices.insert(group.devices.begin(), group.devices.end());
  }
  return devices.size();
}

std::string firmwareSectionText(const FirmwareSection& section, const FleetFirmware& fleet) {
  std::vector<std::vector<std::string>> rows{{"DEVICES", "COMPONENT", "RUNNING"}};
  if (section.wantedColumn != nullptr) rows.front().emplace_back(section.wantedColumn);
  for (const auto& group : fleet.groups) {
    if (group.standing != section.standing) continue;
    for (const auto& ids : foldNames(group.ids)) {
      rows.push_back(
          {folded(group.devices), ids, group.version.empty() ? "(none)" : group.version});
      if (section.wantedColumn != nullptr) rows.back().push_back(group.wanted);
    }
  }
  return rows.size() == 1 ? "" : fmt::format("\n{}\n{}", section.title, table(rows, "  "));
}

std::string firmwareSummary(const FleetFirmware& fleet) {
  if (const auto off = devicesStanding(fleet, FirmwareStanding::OffBaseline); off > 0)
    return fmt::format("{} off the baseline.",
                       off == 1 ? "1 device is" : counted(off, "device") + " are");
  if (fleet.groups.empty()) return "No version could be read.";
  if (devicesStanding(fleet, FirmwareStanding::OnBaseline) == 0)
    return "No baseline covers these devices.";
  return fleet.unread.empty() ? "Every device is on its baseline."
                              : "What could be read is on its baseline.";
}

void printFirmwareText(const FleetFirmware& fleet, const Workspace& workspace) {
  // With no baseline at all, there would be nothing else to show.
  const bool all =
      workspace.options().all || std::ranges::all_of(fleet.groups, [](const auto& one) {
        return one.standing == FirmwareStanding::Uncovered;
      });
  std::string text = "Site " + workspace.title() + "\n";
  for (const auto& section : kFirmwareSections) {
    if (section.standing == FirmwareStanding::OnBaseline && !fleet.unread.empty())
      text += "\nNot read\n" + troubleText(workspace.options(), fleet.unread);
    if (all || section.standing != FirmwareStanding::Uncovered)
      text += firmwareSectionText(section, fleet);
  }
  const bool hidden = !all && devicesStanding(fleet, FirmwareStanding::Uncovered) > 0;
  printResult(fmt::format("{}\n{}{}\n", text, firmwareSummary(fleet),
                          hidden ? " --all also lists what no baseline covers." : ""));
}

void printFirmwareJson(const FleetFirmware& fleet, const Workspace& workspace) {
  json::array groups;
  for (const auto& group : fleet.groups) {
    const auto& section =
        *std::ranges::find(kFirmwareSections, group.standing, &FirmwareSection::standing);
    const bool minority = group.standing == FirmwareStanding::Minority;
    groups.emplace_back(json::object{{"standing", section.key},
                                     {"devices", jsonArray(group.devices)},
                                     {"components", jsonArray(group.ids)},
                                     {"running", textOrNull(group.version)},
                                     {"baseline", textOrNull(minority ? "" : group.wanted)},
                                     {"peers", textOrNull(minority ? group.wanted : "")}});
  }
  json::object document{{"site", workspace.site().name}, {"simulated", workspace.simulated()}};
  document["versions"] = std::move(groups);
  document["unread"] = troubleJson(workspace.options(), fleet.unread);
  printJson(std::move(document));
}

}  // namespace

int runFirmware(const Options& options) {
  Workspace workspace(options);
  const FleetFirmware fleet = readFleetFirmware(workspace);
  options.json ? printFirmwareJson(fleet, workspace) : printFirmwareText(fleet, workspace);
  if (!fleet.unread.empty() && !options.allowUnreachable) return kExitError;
  return devicesStanding(fleet, FirmwareStanding::OffBaseline) > 0 ? kExitFound : kExitSuccess;
}

}  // namespace rackform::cli
