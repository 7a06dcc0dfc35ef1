#include "engine/run/boots.hpp"

#include <algorithm>
#include <charconv>
#include <map>

namespace rackform {
namespace {

/// A tray keeps the last boot of each switch as it was at its own. Comparing the times instead
/// would fail when a clock is set back, or differs from that of an earlier run.
constexpr std::string_view kBootedAfter = "lasting.bootedAfter.";

/// By switch, of those that have been started.
Values switchBootsIn(const std::string& rack, const Site& site, Notes& notes) {
  Values boots;
  for (const Device* one : site.inventory.devicesIn(rack, Role::Switch)) {
    if (auto at = valueOf(notes.notes(one->name), Notes::kBootedAt); !at.empty())
      boots[one->name] = std::move(at);
  }
  return boots;
}

}  // namespace

void noteBoot(const Device& device, Time at, const Site& site, Notes& notes) {
  const Values switches =
      device.role == Role::Compute ? switchBootsIn(device.rack, site, notes) : Values{};
  notes.editNotes(device.name, [&](Values& values) {
    values[Notes::kBootedAt] = std::to_string(at.time_since_epoch().count());
    for (const auto& [name, boot] : switches) values[std::string(kBootedAfter) + name] = boot;
  });
}

std::optional<Time> lastBootOf(const std::string& device, Notes& notes) {
  const auto text = valueOf(notes.notes(device), Notes::kBootedAt);
  Duration::rep count = 0;
  if (std::from_chars(text.data(), text.data() + text.size(), count).ec != std::errc{}) return {};
  return Time(Duration(count));
}

std::set<std::string> leftBooting(const std::vector<Sighting>& sightings, Store& store, Time now) {
  constexpr int kRecentSteps = 20;
  const auto wasLeft = [&](const StepRecord& record) {
    return record.step.boots && record.writes > 0 && now < record.startedAt + kLongestHostBoot &&
           !store.runFinished(record.run);
  };
  std::set<std::string> booting;
  for (const auto& [resource, seen] : sightings) {
    if (resource.hosted && seen.state == Observation::State::Unreachable &&
        std::ranges::any_of(store.history(resource.device, kRecentSteps), wasLeft)) {
      booting.insert(resource.device);
    }
  }
  return booting;
}

std::set<std::string> owedBoots(const std::vector<Sighting>& sightings, const Site& site,
                                Notes& notes) {
  std::set<std::string> off;
  for (const auto& [resource, seen] : sightings) {
    if (seen.facts.power == Power::Off) off.insert(resource.device);
  }
  std::map<std::string, Values> switchBoots;
  std::set<std::string> owed;
  for (const auto& sighting : sightings) {
    const Device& device = site.inventory.at(sighting.resource.device);
    if (device.role != Role::Compute || sighting.observation.facts.power != Power::On) continue;
    const auto [rack, fresh] = switchBoots.try_emplace(device.rack);
    if (fresh) rack->second = switchBootsIn(device.rack, site, notes);
    if (rack->second.empty()) continue;
    const Values known = withPrefix(notes.notes(device.name), kBootedAfter);
    for (const auto& [name, boot] : rack->second) {
      if (!off.contains(name) && valueOf(known, name) != boot) owed.insert(device.name);
    }
  }
  return owed;
}

}  // namespace rackform
