#pragma once

// What a diff needs to know of a machine. No JSON and no network here.

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "engine/contract/change.hpp"
#include "providers/redfish/boot_order.hpp"

namespace rackform::redfish {

inline constexpr const char* kProviderName = "redfish";

/// Power shelves and cooling units: they have no host, and their power is what they supply.
inline bool isEquipment(const Device& device) {
  return device.role == Role::PowerShelf || device.role == Role::Cooling;
}

struct BiosValue {
  enum class Type : std::uint8_t { Text, Boolean, Number };
  Type type = Type::Text;
  std::string text;
};

/// `declared` spelled as a BIOS of this type reports it; unset if it is not of that type.
std::optional<std::string> asBiosType(const std::string& declared, BiosValue::Type type);

struct BiosState {
  std::map<std::string, BiosValue> current;
  std::map<std::string, std::string> pending;  // Only what differs from `current`.
  std::map<std::string, std::string> unknown;  // Asked-for names that it lacks -> the nearest.
  std::string settingsUri;  // Empty if it takes writes on `uri`, and shows no pending values.
  std::string uri;
  bool wantsApplyTime = false;
};

struct AccountState {
  std::string uri;
  std::string role;
  bool enabled = true;
  std::optional<bool> passwordWorks;
};

struct NtpState {
  std::string uri;
  std::vector<std::string> servers;
  bool enabled = false;

  bool matches(const std::vector<std::string>& declared) const {
    return servers == declared && (enabled || declared.empty());
  }
  std::string text() const;
};

struct GpuCap {
  std::string gpu;
  std::string uri;
  double watts = 0;
  std::optional<double> lowest;
  std::optional<double> highest;
};

/// Whether all the GPUs that a device should have show their cap.
bool allGpusShow(const Device& device, const std::vector<GpuCap>& caps);
/// "1400", or "1200, 1400" if they differ.
std::string capsText(const std::vector<GpuCap>& caps);
/// Empty if every GPU takes a cap of `watts`.
std::string whyOutOfRange(const std::vector<GpuCap>& caps, int watts);

struct LeakPolicy {
  std::string uri;
  bool enabled = false;
};

/// A bundle that has been flashed and not yet verified. The inventory does not show it.
struct StagedBundle {
  std::string sha256;
  int auxCycles = 0;
};

struct FlashFacts {
  Values skus;  // Inventory ID -> SKU, where a package's images depend on it.
  bool suppliesOneByOne = false;
};

/// What rackform has left half done on a machine, from its notes.
struct Unfinished {
  std::map<std::string, StagedBundle> staged;  // By role.
  std::optional<Power> resumePower;            // As it was found, where power is not declared.
  std::optional<Time> bootedAt;                // When it was started to apply pending settings.

  /// The settings resource is no clean list of what is pending, so it counts only after our write.
  bool wroteBootOrder = false;
  /// It was shut down for an aux power cycle. Off, it cannot show the adapters that wait for one.
  bool owesAuxCycle = false;

  static Unfinished from(const Values& notes);
  void storeIn(Values& notes) const;
};

struct MachineState {
  bool assumed = false;    // Nothing was read: every setting counts as different.
  bool factsOnly = false;  // It was not read for a diff, which then has only its findings.
  std::string credential;  // "declared", "previous" or "factory".
  bool passwordExpired = false;
  const Builder* builder = nullptr;
  std::optional<Verdict> hazard;
  std::vector<std::string> notices;

  // Unset if not declared, or if the machine has none.
  std::optional<BiosState> bios;
  std::optional<BootState> boot;
  std::vector<std::string> pendingBootOrder;
  std::optional<NtpState> ntp;
  std::map<std::string, AccountState> accounts;
  std::optional<LeakPolicy> leakPolicy;
  std::vector<GpuCap> gpuCaps;

  bool switchable = true;  // False for a cooling unit that is known to take no command.
  FlashFacts flash;
  Unfinished unfinished;
  bool booting = false;  // Pending settings are being applied now.
};

}  // namespace rackform::redfish
