#pragma once

// When devices were last started, which none of them tells reliably.

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "engine/plan/assessment.hpp"

namespace rackform {

void noteBoot(const Device& device, Time at, const Site& site, Notes& notes);
std::optional<Time> lastBootOf(const std::string& device, Notes& notes);

constexpr Duration kLongestHostBoot = std::chrono::minutes(15);

/// The silent hosts among these that an unfinished run has started, and that may still come up.
std::set<std::string> leftBooting(const std::vector<Sighting>& sightings, Store& store, Time now);

/// The compute trays among these whose rack has had a switch started since they last were.
/// A switch that is seen to be off does not count.
std::set<std::string> owedBoots(const std::vector<Sighting>& sightings, const Site& site,
                                Notes& notes);

}  // namespace rackform
