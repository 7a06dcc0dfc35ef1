#pragma once

// One look at a rack's NVLink, from its controller and its hosts, and what follows from it.

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "engine/contract/fabric_nvlink.hpp"
#include "engine/domain/nvlink/cliques.hpp"
#include "engine/domain/nvlink/moves.hpp"
#include "engine/run/environment.hpp"

namespace rackform::nvlink {

/// Followed by a partition's ID, on the leader: the name of one that this site made.
inline constexpr const char* kMadeNote = "nvlink.made.";
/// On a tray: what was still wrong after a restart, and so does not earn another.
inline constexpr const char* kFutileNote = "nvlink.wrongAfterRestart";

struct TrayReading {
  const Device* device = nullptr;
  std::optional<std::vector<Gpu>> gpus;
  Verdict trouble;       // Why there are none, if it was asked.
  bool passing = false;  // That is as with a host that boots.
  std::string futile;

  // Set by the caller.
  Tray::Standing standing = Tray::Standing::Free;
  std::string why;
  bool assumed = false;  // It will be readable later, and is taken to need all that it can.
};

struct RackReading {
  std::string rack;
  std::string leader;
  NvlinkController::Domain domain;
  std::set<int> made;
  std::vector<TrayReading> trays;
  std::string frozen;  // Set by the caller: why the leader may not be written to. "is held"
};

/// Pure. Has the active trays that have a host, and nothing that must be read.
RackReading unreadRack(const std::string& rack, const Site& site, const Providers& providers);
/// Pure. As it leaves the factory, once its controller runs.
void assumeFactoryDomain(RackReading& reading);

// These read only, and record what goes wrong in the reading.
void readDomain(RackReading& reading, const Environment& environment);
void readTray(TrayReading& tray, const Environment& environment);
RackReading readRack(const std::string& rack, const Environment& environment);

/// Keeps a lost tray's partition from being deleted unless the tray may be taken to be idle.
void protectIfInUse(TrayReading& tray, const Environment& environment);

/// All of it is about the free trays.
struct Findings {
  Moves moves;
  std::map<std::string, Misfit> restarts;  // They are where they belong, and do not show it.
  std::map<std::string, Verdict> wrong;    // Nothing that rackform can do would mend these.
  std::map<std::string, std::string> notices;
  std::string cluster;
};

/// Pure.
Findings assessRack(const RackReading& reading, const Site& site);

Verdict verdictOf(const Misfit& misfit);
Verdict sharedClusterVerdict(const std::string& cluster, const std::string& otherRack);

}  // namespace rackform::nvlink
