#pragma once

#include "engine/contract/site.hpp"
#include "providers/redfish/machine_state.hpp"

namespace rackform::redfish {

/// Pure. `seen.detail` is a MachineState.
Diff diffMachine(const Site& site, const Device& device, const Observation& seen);

/// What the parts of a diff share.
struct Differ {
  const Site& site;
  const Device& device;
  const MachineIntent& intent;
  const Facts& facts;
  const MachineState& state;
  Diff diff;

  /// The first obstacle stands. What could not be read is still listed as a change: if a carried
  /// restart is the cause, the list is the bound of the survey that follows it.
  void block(std::string reason);
  /// The host's power once everything is done: as declared, or else as it was found.
  Power finalPower() const;
  Power presentPower() const;
  /// The keys of the changes so far whose key starts with `prefix`.
  std::vector<std::string> keys(std::string_view prefix) const;
  /// Whether a change so far leaves the host on.
  bool startsHost() const;
};

inline constexpr const char* kFirmwareKey = "firmware-";
inline constexpr const char* kPowerKey = "power";
inline constexpr const char* kPowerUpKey = "power-up";

/// Boots the host, as a flash needs.
Change& powerUp(Differ& differ);

void diffFirmware(Differ& differ);
void diffBios(Differ& differ);
void diffBootOrder(Differ& differ);
void diffLeakPolicy(Differ& differ);
/// Follows the changes to its power.
void diffGpuCap(Differ& differ);

// Arguments of a flash: "push" is left out for a multipart one, and "supply" names a single supply.
inline constexpr const char* kOemParameter = "oem.";
inline constexpr const char* kPushToService = "raw-to-service";

inline bool flashesSupplies(std::string_view role) {
  return role.ends_with("-psu");
}
/// By a shelf's readings. An empty bay does not count.
bool lacksASupply(const std::map<std::string, double>& readings);
std::string wrongModelText(const Bundle& bundle, const std::string& why);

/// The inventory entries that a bundle covers and that do not run its version: ID -> version.
Values outdatedBy(const Values& bundleVersions, const Values& inventory);
/// The bundle's globs that match no inventory entry.
std::vector<std::string> unmatchedIn(const Values& bundleVersions, const Values& inventory);

}  // namespace rackform::redfish
