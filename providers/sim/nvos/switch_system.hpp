#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <string>

#include "providers/sim/bmc/machine.hpp"
#include "providers/sim/nvos/cluster_state.hpp"

namespace rackform::sim {

class NvlinkDomain;

using SwitchVersions = std::map<std::string, std::string>;  // By component.

struct SwitchJob {
  std::string action;     // "@install"
  std::string component;  // Or "NVOS".
  std::string sha256;
  Time start;
  Time end;
  std::string failure;  // Decided when it starts, and shown when it ends.
  bool over = false;
};

struct SwitchRevision {
  std::string password;  // Its digest; empty if none is staged.
  std::optional<Time> appliesAt;
  bool applied = false;
  bool enablesCluster = false;
};

struct SwitchOsState {
  std::string unit;  // The tray's serial: another tray starts afresh.
  int boot = 0;      // The last of the machine's that has been played.

  // Digests; empty for the factory's.
  std::string password;
  std::string savedPassword;
  int refusals = 0;
  Time lockedUntil;

  SwitchVersions firmware;
  SwitchVersions pendingFirmware;  // Until a power cycle.
  Time pendingSince;
  SwitchVersions pendingWithImage;                // Until the next boot.
  std::map<std::string, std::string> partitions;  // "1" or "2" -> build ID.
  std::string current = "1";
  std::string next = "1";

  std::map<std::string, std::string> files;      // Path -> digest.
  std::map<std::string, std::string> installed;  // Component -> the last digest that it took.
  std::map<std::string, SwitchJob> jobs;
  std::map<std::string, SwitchRevision> revisions;

  ClusterState cluster;
  std::map<std::string, std::string> texts;  // The small files in /tmp, by path.
};

/// NVOS, free of any protocol. Like its machine, it plays what has fallen due when it is asked.
class SwitchSystem {
 public:
  static constexpr const char* kImage = "NVOS";

  /// Without a `domain` it has no cluster.
  SwitchSystem(Machine& machine, const std::filesystem::path& folder,
               const NvlinkDomain* domain = nullptr);

  Machine& machine() { return machine_; }
  const Machine& machine() const { return machine_; }
  const NvlinkDomain* domain() const { return domain_; }
  const std::filesystem::path& folder() const { return folder_; }
  const SwitchOsState& state() const { return state_; }
  SwitchOsState& edit();
  void save();

  /// Catches up, and says whether it answers.
  bool up();
  std::string bootId() const;

  /// Counts refusals, and locks the account as NVOS does.
  bool admits(const std::string& password);
  bool hasPassword(const std::string& password) const;
  bool passwordExpired() const { return state_.password.empty(); }
  /// Why the hardening rules refuse it; empty if they do not.
  std::string objectionTo(const std::string& password) const;

  /// Where a component's files lie. Empty if there is no such component.
  static std::string folderOf(const std::string& component);

  // Each returns its job's ID.
  std::string install(const std::string& component, const std::string& file);
  std::string uninstall();
  std::string powerCycle();
  /// For an action that has had its effect already.
  std::string shortJob(const std::string& action, const std::string& failure);

  void noteWrite(const std::string& method, const std::string& path, int status);

 private:
  std::string addJob(SwitchJob job, Duration length);
  std::string installFailure(const std::string& component, const std::string& sha256) const;
  const BundleDescription* bundleWith(const std::string& sha256) const;
  void finish(SwitchJob& job);
  void activateFirmware();
  void startAfresh();
  std::string sparePartition() const { return state_.current == "1" ? "2" : "1"; }

  Machine& machine_;
  const NvlinkDomain* domain_;
  std::filesystem::path folder_;
  SwitchOsState state_;
  bool edited_ = false;
};

}  // namespace rackform::sim
