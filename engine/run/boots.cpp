#include "engine/run/boots.hpp"

#include <algorithm>
#include <charconv>
#include <map>

namespace rackform {

void noteBoot(const std::string& device, Time at, Notes& notes) {
  notes.editNotes(device, [&](Values& values) {
    values[Notes::kBootedAt] = std::to_string(at.time_since_epoch().count());
  });
}

std::optional<Time> lastBootOf(const std::string& device, Notes& notes) {
  const auto text = valueOf(notes.notes(device), Notes::kBootedAt);
  Duration::rep count = 0;
  if (std::from_chars(text.data(), text.data() + text.size(), count).ec != std::errc{}) return {};
  return Time(Duration(count));
}

std::set<std::string> owedBoots(const std::vector<Sighting>& sightings, const Site& site,
                                Notes& notes) {
  std::map<std::string, std::optional<Time>> switchBoots;
  std::set<std::string> owed;
  for (const auto& sighting : sightings) {
    const Device& device = site.inventory.at(sighting.resource.device);
    if (device.role != Role::Compute || sighting.observation.facts.power != Power::On) continue;
    const auto [latest, fresh] = switchBoots.try_emplace(device.rack);
    if (fresh) {
      for (const Device* one : site.inventory.devicesIn(device.rack, Role::Switch))
        latest->second = std::max(latest->second, lastBootOf(one->name, notes));
    }
    if (latest->second && lastBootOf(device.name, notes) < latest->second) owed.insert(device.name);
  }
  return owed;
}

}  // namespace rackform
