#include "engine/domain/placement/topology.hpp"

#include <algorithm>
#include <map>
#include <tuple>

namespace rackform::placement {

void sortByLocality(std::vector<Tray>& trays) {
  std::map<std::string, std::size_t> firstOf;  // By domain.
  std::vector<std::tuple<bool, int, int, std::size_t, std::size_t>> keys;
  keys.reserve(trays.size());
  for (const Tray& tray : trays) {
    const auto domain = firstOf.try_emplace(tray.domain(), keys.size()).first->second;
    keys.emplace_back(tray.leafGroup == 0, tray.pod, tray.leafGroup, domain, keys.size());
  }
  std::ranges::sort(keys);
  std::vector<Tray> sorted;
  sorted.reserve(trays.size());
  for (const auto& key : keys) sorted.push_back(std::move(trays[std::get<4>(key)]));
  trays = std::move(sorted);
}

}  // namespace rackform::placement
