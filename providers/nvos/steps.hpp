#pragma once

#include <optional>
#include <string>
#include <vector>

#include "providers/nvos/parts.hpp"
#include "providers/nvos/switch_state.hpp"

namespace rackform::nvos {

inline constexpr const char* kProviderName = "nvos";

/// Saved plans and journals hold these names.
namespace verb {
inline constexpr const char* kPassword = "password";
inline constexpr const char* kSave = "save";
inline constexpr const char* kFreePartition = "free-partition";
inline constexpr const char* kCopy = "copy";
inline constexpr const char* kInstall = "install";
inline constexpr const char* kPowerCycle = "power-cycle";
inline constexpr const char* kVerify = "verify";
inline constexpr const char* kTidy = "tidy";
inline constexpr const char* kEnableCluster = "enable-cluster";
inline constexpr const char* kSaveCluster = "save-cluster";
inline constexpr const char* kReadTopology = "read-topology";
inline constexpr const char* kSendTopology = "send-topology";
inline constexpr const char* kInstallTopology = "install-topology";
inline constexpr const char* kStopController = "stop-controller";
inline constexpr const char* kStartController = "start-controller";
inline constexpr const char* kAwaitController = "await-controller";
}  // namespace verb

// Prefixes of a step's arguments and expectations.
inline constexpr const char* kWanted = "set.";  // Inventory ID, or a glob -> version.
inline constexpr const char* kSeen = "was.";    // Inventory ID -> version.
inline constexpr const char* kParts = "part.";  // Part::name() -> its bundle's digest.

/// NVIDIA's limit for a job.
inline constexpr Duration kLongestInstall = std::chrono::minutes(30);

struct Call {
  SwitchSession& session;
  const Step& step;
  const Attempt& attempt;

  std::string argument(const std::string& key) const { return valueOf(step.arguments, key); }
  const Part& part() const { return partNamed(argument("part")); }
  bool fresh() const { return attempt.stage == Attempt::Stage::Fresh; }
  bool finished() const { return attempt.stage == Attempt::Stage::Finished; }
  Duration sinceStart() const { return session.context().clock.now() - attempt.startedAt; }
  Duration sinceFirstLook() const { return session.context().clock.now() - attempt.firstLook; }

  /// Polls seldom until the step's estimate is near.
  Report keepPolling(std::string token, std::string detail) const;
  /// "BMC is 1.0, not 2.0", for each wanted version that does not run.
  std::vector<std::string> versionGaps(const Values& running) const;
};

struct Verb {
  Report (*check)(const Call&) = nullptr;
  Report (*start)(const Call&) = nullptr;
  Report (*poll)(const Call&) = nullptr;
};

extern const Verb kPasswordVerb;
extern const Verb kSaveVerb;
extern const Verb kFreePartitionVerb;
extern const Verb kCopyVerb;
extern const Verb kInstallVerb;
extern const Verb kPowerCycleVerb;
extern const Verb kVerifyVerb;
extern const Verb kTidyVerb;
extern const Verb kEnableClusterVerb;
extern const Verb kSaveClusterVerb;
extern const Verb kReadTopologyVerb;
extern const Verb kSendTopologyVerb;
extern const Verb kInstallTopologyVerb;
extern const Verb kStopControllerVerb;
extern const Verb kStartControllerVerb;
extern const Verb kAwaitControllerVerb;

/// Throws Error for one that this version does not know.
const Verb& verbNamed(const std::string& name);

/// The bundle that a copy or an install is about. Throws Error if the site no longer has it.
const Bundle& bundleOf(const Site& site, const Step& step);

/// Reads only.
Flasher::Flashing findInstall(SwitchSession& session);

}  // namespace rackform::nvos
