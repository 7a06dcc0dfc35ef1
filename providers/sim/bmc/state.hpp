#pragma once

// What a device keeps from one simulator to the next.

#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "engine/base/clock.hpp"
#include "engine/base/json.hpp"

namespace rackform::sim {

using Versions = std::map<std::string, std::string>;  // By inventory ID.

struct Account {
  std::string id;
  std::string name;
  std::string passwordDigest;
  std::string role = "Administrator";
  bool enabled = true;
  bool mustChangePassword = false;
  std::vector<Time> failures;  // Within the lockout window.
  int failuresInARow = 0;
  Time lockedUntil;
};

enum class FlashOutcome : std::uint8_t {
  Staged,
  Critical,  // Completed, with TaskStatus Critical.
  ApplyFailed,
  TransferFailed,  // Cut short, or the component was off or busy.
  Unverified,
};

/// A flash and its task. The outcome is decided at the start and shown at the end.
struct Flash {
  std::string taskId;
  std::string pushUri;
  Time start;
  Time end;
  FlashOutcome outcome = FlashOutcome::Staged;
  Versions writes;
  std::map<std::string, std::string> skipped;  // Inventory ID -> why.
  std::optional<Time> taskLostAt;
  bool ended = false;
  bool monitorAnswered = false;
};

/// What the firmware hands a boot over to.
enum class BootSource : std::uint8_t { Undecided, Disk, Pxe, Http, Nothing };

struct HostState {
  bool on = false;  // On a shelf or a cooling unit: its output.
  Time bootStart;
  std::optional<Time> bootsAt;
  std::optional<Time> shutsDownAt;
  std::optional<Time> readsSettingsAt;
  json::object bios;  // Only what has been set since the factory.
  json::object pendingBios;
  bool biosResetPending = false;
  std::vector<std::string> bootOrder;  // Empty for the factory's.
  std::vector<std::string> pendingBootOrder;
  std::string overrideTarget = "None";
  std::string overrideEnabled = "Disabled";

  int boots = 0;                              // Since the factory.
  BootSource source = BootSource::Undecided;  // Of the present boot.
  bool installed = false;                     // A disk that was delivered blank.
  Time inBandFlashEnd;
  std::optional<Time> inBandFlashCutAt;
  std::map<std::string, int> gpuCapWatts;  // By processor ID; those set since it booted.
};

struct DeviceState {
  std::string product;  // Other hardware under the same name starts afresh.
  std::vector<Account> accounts;
  bool ntpEnabled = true;
  std::vector<std::string> ntpServers;
  HostState host;

  Time bmcStart;  // In the future while it restarts, as is the HMC's.
  Time hmcStart;
  bool bricked = false;

  Versions activated;  // Only what has been flashed since the factory.
  Versions staged;
  bool stagedMissedACycle = false;
  Time backgroundCopyEnd;
  std::vector<Flash> flashes;  // Since the last restart, oldest first.
  int nextTask = 0;
  int nextHmcTask = 0;

  int auxCycles = 0;
  Time lastAuxCycle;  // Or the last loss of the rack's power, which does the same.
  bool unpowered = false;
  bool wasOnAtPowerLoss = false;

  bool outputSwitched = false;  // A shelf or a cooling unit, by any client since the factory.
  bool appliesAtOnce = false;   // A shelf's firmware; otherwise at its controller's next reset.
  bool powersOffOnLeak = false;
  bool identifying = false;
  std::string deliveredSerial;  // What the site declared of this unit.
};

/// Empty if there is no such file. Throws Error if it is damaged or of another format.
std::optional<DeviceState> loadState(const std::filesystem::path& file);
void saveState(const std::filesystem::path& file, const DeviceState& state);

}  // namespace rackform::sim
