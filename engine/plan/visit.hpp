#pragma once

#include <optional>
#include <string>
#include <vector>

#include "engine/contract/provider.hpp"
#include "engine/contract/site.hpp"

namespace rackform {

/// A change, with what its resource needs of other devices.
struct NeedyChange {
  Change change;
  std::vector<Need> needs;
};

/// Every provider's changes to one device.
struct DeviceChanges {
  const Device* device = nullptr;
  std::vector<NeedyChange> changes;
  std::optional<Power> host;
};

/// The devices that a visit to these disturbs: themselves, or every active one of their rack.
std::vector<const Device*> disturbedBy(const std::vector<DeviceChanges>& devices,
                                       const Inventory& inventory);

/// Lowers the changes of one disturbed set to steps. What disturbs nothing runs at once; the rest
/// is wrapped in one visit that claims its budget, drains, changes, activates, verifies and
/// releases. The gates that it adds are left to wireGates.
std::vector<Step> planVisit(const std::vector<DeviceChanges>& devices, const Site& site,
                            const Providers& providers);

}  // namespace rackform
