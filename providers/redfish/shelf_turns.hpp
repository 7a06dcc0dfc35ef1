#pragma once

// A plan counts the shelves that the site declares. This counts those that supply the rack at the
// moment when one more is to be flashed.

#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "providers/redfish/bmc.hpp"

namespace rackform::redfish {

/// The rack's active shelves that are not declared off.
std::vector<std::string> shelvesMeantToSupply(const Site& site, const Rack& rack);

/// `powerShelves.minimum`, or else half of `shelves`.
int fewestShelves(const Rack& rack, std::size_t shelves);

/// Whether it is on, sound and not being flashed.
bool suppliesItsRack(Bmc& shelf);

class ShelfTurns {
 public:
  /// Reads a shelf. One that cannot be read does not supply.
  using Supplies = std::function<bool(const std::string& shelf)>;

  ShelfTurns(const Site& site, const Clock& clock) : site_(site), clock_(clock) {}

  /// Gives the shelf of a flash its turn, or says why it must wait or be left alone.
  std::optional<Report> ask(const Step& flash, const Attempt& attempt, const Supplies& supplies);

  /// Ends the turn of a flash that is over.
  void end(const Step& flash);

 private:
  bool hasTurn(const std::string& shelf) const;

  const Site& site_;
  const Clock& clock_;
  std::mutex mutex_;
  /// When each turn lapses, since a step that loses its shelf ends without a word to us.
  std::map<std::string, Time> turns_;
};

}  // namespace rackform::redfish
