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
  bool hosted = false;
};

/// Every provider's changes to one device.
struct DeviceChanges {
  const Device* device = nullptr;
  std::vector<NeedyChange> changes;
  std::optional<Power> host;

  // Devices whose turn must have ended first, whether or not they came through.
  std::vector<std::string> beforeLastBoot;
  std::vector<std::string> beforeAuxCycle;
};

/// Whether it belongs in a visit, whatever it follows.
bool disturbs(const Change& change);
/// Whether the host starts, or starts again, on account of it.
bool bootsHost(const Change& change);
bool bootsHost(const DeviceChanges& device);
bool isRackWide(const std::vector<DeviceChanges>& devices);

/// A tray and its DPUs are planned together, under the tray's name.
const std::string& unitOf(const Device& device);
/// Of one device, one tray with its DPUs, or else of their rack.
const std::string& nameOfSet(const std::vector<const Device*>& devices);

/// The devices that a visit to these disturbs: themselves, or all that is active on their rack's
/// bus bar.
std::vector<const Device*> disturbedBy(const std::vector<DeviceChanges>& devices,
                                       const Inventory& inventory);

/// Lowers the changes of one disturbed set to steps. What disturbs nothing runs at once; the rest
/// is wrapped in one visit that claims its budget, drains, changes, activates, verifies and
/// releases. The gates that it adds are left to wireGates.
std::vector<Step> planVisit(const std::vector<DeviceChanges>& devices, const Site& site,
                            const Providers& providers);

}  // namespace rackform
