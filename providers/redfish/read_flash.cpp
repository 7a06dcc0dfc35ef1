#include "providers/redfish/read_flash.hpp"

#include <algorithm>

#include "engine/base/names.hpp"
#include "providers/redfish/diff_machine.hpp"
#include "providers/redfish/firmware_fit.hpp"

namespace rackform::redfish {
namespace {

std::string skuOfEntry(Bmc& bmc, const std::string& id) {
  const auto entry =
      bmc.find(bmc.rootLink("UpdateService") + "/FirmwareInventory/" + id).value_or(nullptr);
  const auto& related = JsonView(entry)["RelatedItem"].items();
  std::string uri = related.empty() ? "" : linkIn(related.front());
  // Early firmware links no GPU to its chassis.
  constexpr std::string_view kGpu = "HGX_FW_GPU_";
  if (uri.empty() && id.starts_with(kGpu))
    uri = bmc.chassisUri("HGX_GPU_" + id.substr(kGpu.size()));
  const auto chassis = bmc.find(uri).value_or(nullptr);
  auto sku = deviceText(JsonView(chassis)["SKU"]);
  const bool programmed = sku.find_first_not_of("0x") != std::string::npos;
  return programmed && (globMatches("0x????????", sku) || globMatches("0x??????", sku)) ? sku : "";
}

}  // namespace

Values readSkus(Bmc& bmc, const Package& package, const Values& inventory) {
  Values skus;
  for (const auto& [id, running] : inventory) {
    if (!skuMatters(package, id, running)) continue;
    if (auto sku = skuOfEntry(bmc, id); !sku.empty()) skus[id] = std::move(sku);
  }
  return skus;
}

std::string powerUnitsUri(Bmc& bmc) {
  const Builder* builder = bmc.device().role == Role::PowerShelf ? bmc.builder() : nullptr;
  if (builder == nullptr || builder->serialChassis != "powershelf") return {};
  return bmc.chassisUri(builder->serialChassis) + "/Power/Oem/LiteOn/PowerUnits";
}

FlashFacts readFlashFacts(Bmc& bmc, const Values& inventory) {
  FlashFacts facts;
  bool suppliesAreDue = false;
  for (const Bundle* bundle : bundlesFor(bmc.context().site, bmc.device(), Route::Bmc)) {
    if (bundle->package) facts.skus.merge(readSkus(bmc, *bundle->package, inventory));
    suppliesAreDue = suppliesAreDue || (flashesSupplies(bundle->role) &&
                                        !outdatedBy(bundle->versions, inventory).empty());
  }
  facts.suppliesOneByOne = suppliesAreDue && bmc.find(powerUnitsUri(bmc));
  return facts;
}

}  // namespace rackform::redfish
