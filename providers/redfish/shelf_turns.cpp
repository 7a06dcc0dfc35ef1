#include "providers/redfish/shelf_turns.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "engine/base/names.hpp"
#include "engine/base/text.hpp"
#include "providers/redfish/equipment.hpp"
#include "providers/redfish/tasks.hpp"

namespace rackform::redfish {
namespace {

/// The same apply may be about to switch the others on.
constexpr Duration kOtherShelvesStartWithin = std::chrono::minutes(5);

}  // namespace

std::vector<std::string> shelvesMeantToSupply(const Site& site, const Rack& rack) {
  std::vector<std::string> names;
  for (const Device* shelf : site.inventory.devicesIn(rack.name, Role::PowerShelf)) {
    if (shelf->lifecycle == Lifecycle::Active && site.machines.at(shelf->name).power != Power::Off)
      names.push_back(shelf->name);
  }
  return names;
}

int fewestShelves(const Rack& rack, std::size_t shelves) {
  return rack.minimumShelves > 0 ? rack.minimumShelves : static_cast<int>((shelves + 1) / 2);
}

bool suppliesItsRack(Bmc& shelf) {
  const Equipment equipment = readShelf(shelf, shelf.equipment());
  if (equipment.power == Power::Off || !equipment.fault.empty()) return false;
  const auto tasks = readTasks(shelf);
  return !tasks || runningUpdate(*tasks) == nullptr;
}

std::optional<Report> ShelfTurns::ask(const Step& flash, const Attempt& attempt,
                                      const Supplies& supplies) {
  const std::string& shelf = flash.targets.at(0);
  const Rack* rack = site_.inventory.findRack(site_.inventory.at(shelf).rack);
  if (rack == nullptr) return std::nullopt;
  auto others = shelvesMeantToSupply(site_, *rack);
  // A rack's only shelf could otherwise never be flashed.
  const auto needed =
      std::min<std::ptrdiff_t>(fewestShelves(*rack, others.size()), std::ssize(others) - 1);
  // The rack loses nothing by a shelf that does not supply it.
  if (std::erase(others, shelf) == 0 || !supplies(shelf)) return std::nullopt;

  std::unique_lock lock(mutex_);
  const auto inTurn = [&](const std::string& one) { return hasTurn(one); };
  bool othersFlash = std::erase_if(others, inTurn) > 0;
  lock.unlock();
  const auto silent = std::ranges::stable_partition(others, supplies);
  const std::vector<std::string> lost(silent.begin(), silent.end());
  others.erase(silent.begin(), silent.end());
  lock.lock();
  othersFlash |= std::erase_if(others, inTurn) > 0;

  const Time now = clock_.now();
  if (std::ssize(others) >= needed) {
    turns_[shelf] = now + 2 * flash.estimate;
    return std::nullopt;
  }
  if (othersFlash || now - attempt.firstLook < kOtherShelvesStartWithin)
    return Report::waiting(std::chrono::minutes(1), "waiting until its rack can spare it");
  return Report::ended(
      {Outcome::Blocked,
       fmt::format(
           "to be flashed it needs {} of the other shelves of {} supplying, and cannot count on {}",
           needed, rack->name, joined(foldNames(lost), ",")),
       Remedy::Apply});
}

void ShelfTurns::end(const Step& flash) {
  const std::scoped_lock lock(mutex_);
  turns_.erase(flash.targets.at(0));
}

bool ShelfTurns::hasTurn(const std::string& shelf) const {
  const auto turn = turns_.find(shelf);
  return turn != turns_.end() && clock_.now() < turn->second;
}

}  // namespace rackform::redfish
