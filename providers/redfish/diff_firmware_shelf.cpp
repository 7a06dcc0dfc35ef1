#include "providers/redfish/diff_firmware_shelf.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "engine/base/text.hpp"
#include "providers/redfish/make_steps.hpp"
#include "providers/redfish/shelf_turns.hpp"

namespace rackform::redfish {

void keepRackSupplied(Differ& differ, Step& flash) {
  const Device& shelf = differ.device;
  const Rack* rack = differ.site.inventory.findRack(shelf.rack);
  if (rack == nullptr || differ.intent.power == Power::Off) return;
  const auto shelves = shelvesMeantToSupply(differ.site, *rack).size();
  const int spare = static_cast<int>(shelves) - fewestShelves(*rack, shelves);
  if (spare < 1 && rack->minimumShelves > 0) {
    differ.block(fmt::format(
        "flashing it could leave {} with fewer than its minimum of {} shelves supplying; lower "
        "powerShelves.minimum to flash it",
        shelf.rack, rack->minimumShelves));
  }
  flash.claims.push_back(
      {.pool = "spare shelves of " + shelf.rack, .capacity = std::max(spare, 1)});
}

std::vector<Change> oneSupplyAtATime(const Change& whole, const Values& inventory) {
  const Values versions = withPrefix(whole.write->arguments, kSet);
  const auto supplies = std::ranges::count_if(inventory, [&](const auto& entry) {
    return unmatchedIn(versions, {entry}).size() < versions.size();
  });
  std::vector<Change> changes;
  for (const auto& [id, version] : outdatedBy(versions, inventory)) {
    const auto number = id.substr(id.find_last_not_of("0123456789") + 1);
    Change change = whole;
    Step& flash = *change.write;
    change.key += "-" + id;
    change.fields = {{"firmware." + id, inventory.at(id), version}};
    flash.id += "-" + id;
    flash.summary += " to " + id;
    flash.estimate /= supplies;
    std::erase_if(flash.arguments, [](const auto& one) { return one.first.starts_with(kSet); });
    flash.arguments[kSet + id] = version;
    flash.arguments["supply"] = number;
    change.verify = verifyStep(flash, verb::kVerifyFirmware, "verify the firmware of " + id);
    if (!changes.empty()) change.afterActive.push_back(changes.back().key);
    changes.push_back(std::move(change));
  }
  return changes;
}

const Builder* likeliestBuilder(const Differ& differ) {
  const auto bundles = bundlesFor(differ.site, differ.device, Route::Bmc);
  const Builder* likeliest = nullptr;
  std::ptrdiff_t most = 0;
  for (const auto& [name, builder] : differ.site.builders) {
    const auto taken = std::ranges::count_if(builder.recipe, [&](const RecipeStage& stage) {
      return std::ranges::count(bundles, stage.role, &Bundle::role) > 0;
    });
    if (taken > 0 && &builder == differ.state.builder) return &builder;
    if (taken <= most) continue;
    most = taken;
    likeliest = &builder;
  }
  return likeliest;
}

void coverEveryMaker(const Differ& differ, Step& flash) {
  for (const Bundle* bundle : bundlesFor(differ.site, differ.device, Route::Bmc)) {
    if (std::ranges::count(flash.bundles, bundle->sha256) == 0)
      flash.bundles.push_back(bundle->sha256);
  }
  flash.disruption = Activation::BmcRestart;
  flash.cuts = {differ.device.name};
}

}  // namespace rackform::redfish
