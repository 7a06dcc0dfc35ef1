#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <string>

#include "providers/sim/simulator.hpp"

namespace rackform::sim {

/// What a fault's name stands for. faultKinds() describes each.
enum class Trap : std::uint8_t {
  Dead,
  Hang,
  Html,
  EndlessPages,
  HugeBody,
  ForeignLink,
  Paged,
  BadExpand,
  NoExpand,
  Stray401,
  Busy,
  NeedsEtag,
  ResetConnections,
  LostReply,
  WrongPassword,
  WrongSlot,
  SwappedTray,
  NewCertificate,
  Leak,
  ForeignUpdate,
  LostTask,
  FlashFails,
  CriticalTask,
  SkippedFlash,
  SecondCycle,
  Bricks,
  BiosWontStick,
  IgnoresShutdown,
  BaseboardFirst,
  TasksUnreadable,
  Drift,
  PowerConflict,
  CopyStuck,
  NeverBoots,
  InstallFails,
  WrongHostMac,
  SwitchOsDown,
  SwitchInstallFails,
  PackageFails,
  NicFlashFails,
  SupplyFailed,
  ShelfOff,
  LowFlow,
  ReplacedTray,
  RevisionRefused,
  RevisionCutsAccess,
  OldCumulus,
  PkeysWontStick,
  NmxUnconfigured,

  // Of a fabric's cables, in the order in which they are injected.
  SwappedCable,
  SlowLink,
  DeadLink,
  DeadLeaf,

  // Of a compute tray's host, from here on.
  SlowGpu,
  SilentCorruption,
  DeadNvlink,
  TcpFallback,
  JobHang,
  Xid,
  Overheat,
  LeakUnderLoad,
  MissingTool,
  GpuBusy,
  WrongClique,
  SometimesSlowGpu,
  SometimesSilentCorruption,
  SometimesDeadNvlink,
  SometimesTcpFallback,
  SometimesJobHang,
  SometimesXid,
  SometimesOverheat,
};

using Traps = std::set<Trap>;

/// Throws an Error that lists the names.
Trap trapNamed(const std::string& name);
const char* nameOf(Trap trap);

inline bool strikesHost(Trap trap) {
  return trap >= Trap::SlowGpu;
}

/// Such a fault names a host or a switch of a fabric, and perhaps a port: NODE or NODE/PORT.
inline bool strikesCable(Trap trap) {
  return trap >= Trap::SwappedCable && trap <= Trap::DeadLeaf;
}

/// The fault that brings about `trap` in only some jobs, if there is one.
std::optional<Trap> intermittentFormOf(Trap trap);

/// What the device would need for a client to see the fault, such as "sensor". Null if it has that.
const char* lackFor(const DeviceDescription& device, Trap trap);

}  // namespace rackform::sim
