#pragma once

// What NVOS shows of its software, and what must be remembered because it does not.

#include <map>
#include <string>
#include <vector>

#include "providers/nvos/cluster.hpp"
#include "providers/nvos/switch_session.hpp"

namespace rackform::nvos {

/// The versions in NVOS's two partitions, without "nvos-".
struct Images {
  std::string current;
  std::string next;   // What the next boot starts.
  std::string spare;  // In the other partition; empty if that is free.
};

Images imagesFrom(JsonView answer);
Images readImages(nvue::Client& api);
/// By component, and the running image as "NVOS".
Values readVersions(nvue::Client& api, const Images& images);

/// NVOS shows only running firmware, so an install that awaits its power cycle is in the notes.
struct Unfinished {
  struct Staged {
    std::string sha256;
    bool cycled = false;  // The power cycle is over, and the verification or the tidying is not.
  };

  std::map<std::string, Staged> staged;  // By Part::name().
  bool unsaved = false;                  // A password that may not outlast a restart.
  std::optional<Time> installingSince;

  static Unfinished from(const Values& notes);
  static void edit(SwitchSession& session, const std::function<void(Unfinished&)>& change);
  const Staged* find(const std::string& part, const std::string& sha256) const;
};

// The notes of a switch in a rack whose NVLink is managed.
inline constexpr const char* kRunsControllerNote = "nvlink.runsController";  // When last seen.
inline constexpr const char* kClusterUnsavedNote = "nvlink.unsaved";
inline constexpr const char* kTopologyNote = "nvlink.topology";  // As last read back.
inline constexpr const char* kRestartOwedNote = "nvlink.restartOwed";

struct ClusterState {
  Controller controller;
  std::string topology;  // Empty if it has never been read.
  bool unsaved = false;
  bool restartOwed = false;  // Another topology may be installed than the one that runs.
};

struct SwitchState {
  bool assumed = false;
  Login login;
  Images images;
  Unfinished unfinished;
  ClusterState cluster;
};

Observation observeSwitch(SwitchSession& session);

/// The IDs in `running` that `wanted`, which has globs for keys, would change; and to what.
Values outdatedIn(const Values& running, const Values& wanted);
std::vector<std::string> globsMissingFrom(const Values& running, const Values& wanted);
/// A version as the image's partitions show it.
std::string imageVersion(std::string_view buildId);

}  // namespace rackform::nvos
