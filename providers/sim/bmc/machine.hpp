#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "providers/sim/bmc/activity.hpp"
#include "providers/sim/bmc/boot_loader.hpp"
#include "providers/sim/bmc/profile.hpp"
#include "providers/sim/bmc/state.hpp"
#include "providers/sim/faults.hpp"
#include "providers/sim/record.hpp"

namespace rackform::sim {

class DhcpHost;
class RackWiring;

/// What the devices of a site share. All of it outlives them.
struct Surroundings {
  const Clock& clock;
  Record& record;
  const std::vector<BundleDescription>& bundles;
  std::filesystem::path stateFolder;
  HostActivity* activity = nullptr;  // Null where no host runs anything.
  const DhcpHost* dhcp = nullptr;    // Null where every device has its address already.
};

inline constexpr std::chrono::seconds kBootTime{240};
/// The part of a boot that is the firmware's.
inline constexpr std::chrono::seconds kFirmwareTime{180};

/// The hardware behind a BMC, free of any protocol. Nothing runs in the background: catchUp() plays
/// whatever has fallen due since the last call, each at its own time.
class Machine {
 public:
  Machine(DeviceDescription description, Traps traps, const Surroundings& surroundings);

  const DeviceDescription& description() const { return description_; }
  const Profile& profile() const { return profile_; }
  const std::vector<BundleDescription>& bundles() const { return bundles_; }
  bool has(Trap trap) const { return traps_.contains(trap); }
  const Traps& traps() const { return traps_; }
  std::string serial(std::string_view part) const;
  std::string passwordDigest(std::string_view password) const;

  void catchUp();
  Time now() const { return now_; }

  const DeviceState& state() const { return state_; }
  DeviceState& edit();
  /// Writes the state if it has been edited.
  void save();

  void note(std::string_view event, const json::object& details = {});
  void violation(const std::string& what);

  bool bmcUp() const;
  bool hmcUp() const;
  /// Booted, and not shutting down.
  bool hostUp() const;
  TrayLoad load() const;
  bool leaking() const;
  bool copyingInBackground() const;
  std::string version(const Component& component) const;
  /// Under the foreign-update fault, an update that never ends.
  const std::optional<Flash>& foreignFlash() const { return foreignFlash_; }
  bool flashing() const;

  void powerOn();
  void powerOff(bool graceful);
  void reboot(bool graceful);
  void auxCycle();
  void restartBmc();
  void restartHmc();
  void shutDownBmc();
  /// A shelf's supplies, or a cooling unit's pumps.
  void switchOutput(bool on);

  // For the other devices of its rack.

  /// `rack` outlives every later call.
  void wire(RackWiring& rack) { rack_ = &rack; }
  /// Null outside a rack.
  const RackWiring* rack() const { return rack_; }
  /// Both catch up first, and save. A loss with no `cause` is nobody's fault.
  void losePower(const std::string& cause);
  void regainPower();
  /// When the boot began that the host is in at `time`, which may be later than now(). Empty if it
  /// is off then.
  std::optional<Time> bootAt(Time time) const;
  bool flashingAt(Time time) const;
  void noteAt(Time time, std::string_view event, const json::object& details) const;

  // For the software that runs on it. Callers catchUp() before, and save() after.

  /// From now on the host is up only when `loader` says so. It outlives every later call.
  void bootWith(BootLoader* loader) { loader_ = loader; }
  /// When the firmware handed the present boot over to bootSource(). Empty until it has, and while
  /// the host is off or shutting down.
  std::optional<Time> handedOverAt() const;
  /// By the boot override if there was one, or else by the boot order.
  BootSource bootSource() const { return state_.host.source; }
  /// Counts every start of the host since the factory, and so tells one boot from the next.
  int boots() const { return state_.host.boots; }
  bool diskBoots() const { return !description_.blankDisk || state_.host.installed; }
  /// An installer has finished, and has put the disk first in the boot order; or has wiped it.
  void setDiskBoots(bool boots);
  /// False while a DHCP host has no address for the declared MAC.
  bool bmcHasAddress() const;
  bool hostHasAddress() const;

  /// The system goes down now and starts again at `time`, by its own doing. That may be past.
  void restartItself(Time time);
  /// What the BMC shows for the inventory IDs that match `glob`.
  void showVersion(std::string_view glob, const std::string& version);
  /// The start of time if there has been none.
  Time lastAuxCycle() const { return state_.lastAuxCycle; }
  /// The host flashes something until `end`. To reset it or cut its power sooner is a violation.
  void flashInBand(Time end);
  /// When that happened to the last such flash.
  std::optional<Time> inBandFlashCutAt() const { return state_.host.inBandFlashCutAt; }

 private:
  void leaveFactory(const std::string& product);
  void playUntil(Time present);
  void advanceLoader();
  void restoreStandby();
  void requireCooling(const std::string& cause);
  Flash* ownFlash();
  void interruptFlash(const std::string& cause, bool excused = false);
  void haltHost(const std::string& cause, bool excused = false);
  void endFlash(Flash& flash);
  void activate(std::string_view glob);
  void takeBmcDown(Duration downtime);
  void startBoot();
  void stopHost();
  void finishShutdown();
  void readSettings();

  DeviceDescription description_;
  Traps traps_;
  const Profile& profile_;
  const Clock& clock_;
  Record& record_;
  const std::vector<BundleDescription>& bundles_;
  HostActivity* activity_;
  const DhcpHost* dhcp_;
  RackWiring* rack_ = nullptr;
  std::string declaredSerial_;  // Empty if this unit is not the one that the site declares.
  BootLoader* loader_ = nullptr;
  bool advancingLoader_ = false;
  std::filesystem::path stateFile_;
  DeviceState state_;
  bool edited_ = false;
  Time now_;
  std::optional<Flash> foreignFlash_;
};

}  // namespace rackform::sim
