#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "engine/base/clock.hpp"

namespace rackform::sim {

struct SdnPartition {
  std::string name;
  std::string resiliency;
  int multicastLimit = 0;
  /// GUIDs, in decimal. The default partition has every GPU but these.
  std::vector<std::string> gpus;
};

inline constexpr const char* kDefaultPartition = "32766";

/// What a switch tray keeps of its NMX controller.
struct ClusterState {
  std::optional<Time> enabledAt;
  bool saved = false;
  bool stopped = false;
  Time startedAt;

  std::string fmConfig = "# Fabric Manager\nLOG_LEVEL=4\nLOG_FILE_MAX_SIZE=1024\n";
  std::map<std::string, std::string> files;  // The stored configurations, by name.
  std::string topology;                      // As it read it when it last started,
  Time topologySince;                        // and when it first did.

  std::map<std::string, SdnPartition> partitions{
      {kDefaultPartition, {"Default Partition", "adaptive_bandwidth", 1024}}};

  /// Reads the installed configuration.
  void start(Time time);
};

}  // namespace rackform::sim
