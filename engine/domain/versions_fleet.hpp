#pragma once

// A fleet's firmware versions, folded so that what is odd stands out.

#include <cstdint>
#include <string>
#include <vector>

namespace rackform {

struct RunningVersion {
  /// In the order in which they are shown.
  enum class Standing : std::uint8_t {
    OffBaseline,
    Minority,  // No baseline covers it, and more of its peers run another version.
    OnBaseline,
    Uncovered,
  };

  std::string device;
  std::string model;  // Devices of one model are peers.
  std::string id;
  std::string version;  // Empty if the device does not show it.
  std::string wanted;   // The baseline's; for a minority, what most of its peers run.
  Standing standing = Standing::Uncovered;
};

/// Each of the devices runs each of the components at this version.
struct VersionGroup {
  RunningVersion::Standing standing = RunningVersion::Standing::Uncovered;
  std::vector<std::string> devices;
  std::vector<std::string> ids;
  std::string version;
  std::string wanted;
};

/// Finds the minorities among the uncovered, and groups all by standing, the smallest group first.
/// Where versions tie for the most peers, each of them is a minority.
std::vector<VersionGroup> groupVersions(std::vector<RunningVersion> running);

}  // namespace rackform
