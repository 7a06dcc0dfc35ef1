#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "providers/sim/bmc/activity.hpp"
#include "providers/sim/bmc/profile.hpp"
#include "providers/sim/bmc/state.hpp"
#include "providers/sim/faults.hpp"
#include "providers/sim/record.hpp"

namespace rackform::sim {

/// What the devices of a site share. All of it outlives them.
struct Surroundings {
  const Clock& clock;
  Record& record;
  const std::vector<BundleDescription>& bundles;
  std::filesystem::path stateFolder;
  HostActivity* activity = nullptr;  // Null where no host runs anything.
};

inline constexpr std::chrono::seconds kBootTime{240};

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

 private:
  Flash* ownFlash();
  void interruptFlash(const std::string& cause, bool excused = false);
  void haltJobs(const std::string& cause, bool excused = false);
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
  std::filesystem::path stateFile_;
  DeviceState state_;
  bool edited_ = false;
  Time now_;
  std::optional<Flash> foreignFlash_;
};

}  // namespace rackform::sim
