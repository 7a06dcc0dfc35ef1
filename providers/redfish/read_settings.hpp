#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "providers/redfish/bmc.hpp"
#include "providers/redfish/machine_state.hpp"

namespace rackform::redfish {

using FirmwareVersions = std::map<std::string, std::string>;

/// Inventory ID -> the running version.
FirmwareVersions readFirmware(Bmc& bmc);

/// Keeps the attributes named in `wanted`, or all of them if it is null.
std::optional<BiosState> readBios(Bmc& bmc, JsonView system,
                                  const std::map<std::string, std::string>* wanted);

std::optional<BootState> readBoot(Bmc& bmc, JsonView system);
/// Where a resource takes the changes that wait for a reboot; empty if it names no such place.
std::string settingsUriOf(Bmc& bmc, JsonView resource);
/// Empty if the system has no settings resource.
std::vector<std::string> readPendingBootOrder(Bmc& bmc, JsonView system);

std::optional<NtpState> readNtp(Bmc& bmc);

/// Those of the GPUs that show one, as they do only while the host is on.
std::vector<GpuCap> readGpuCaps(Bmc& bmc);
std::optional<LeakPolicy> readLeakPolicy(Bmc& bmc);

struct Accounts {
  std::map<std::string, AccountState> byName;
  std::string freeSlot;  // Where accounts are fixed slots, as on iDRAC.
};

Accounts readAccounts(Bmc& bmc);

}  // namespace rackform::redfish
