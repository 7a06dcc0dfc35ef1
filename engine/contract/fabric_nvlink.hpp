#pragma once

// What is asked of the NVLink domain inside each rack, and the controller that does it.

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "engine/contract/capabilities.hpp"
#include "engine/domain/nvlink/partition.hpp"

namespace rackform {

struct Site;

/// Fabric::partitionOf says which trays each partition has.
struct NvlinkIntent {
  struct Domain {
    std::string leader;  // The one switch tray that runs the rack's controller.
    std::string topology;
  };

  std::map<std::string, Domain> racks;
  std::map<std::string, nvlink::Declared> partitions;
};

/// Null if the site does not manage that rack's NVLink.
const NvlinkIntent::Domain* nvlinkDomainOf(const Site& site, const std::string& rack);
/// Empty if no partition names the tray.
std::string nvlinkPartitionOf(const Site& site, const std::string& tray);

/// The field of a change that sets a controller's topology. Every GPU must then join again.
inline constexpr const char* kNvlinkTopologyField = "nvlink.topology";

/// Offered for each rack's leader. Members throw Unreachable, and Error if it refuses.
class NvlinkController : public Capability {
 public:
  struct Domain {
    std::string trouble;    // Why it has no partitions to show: "is not enabled". Empty if it has.
    bool starting = false;  // That may pass by itself.
    std::vector<nvlink::Partition> partitions;
  };

  /// One write, which nothing rolls back.
  struct Action {
    enum class Kind : std::uint8_t { Create, Delete, Add, Remove };

    Kind kind = Kind::Create;
    nvlink::Partition partition;
    nvlink::Guid gpu = 0;  // To add or remove.
  };

  struct Progress {
    bool running = false;
    std::string failure;  // In the controller's words.
  };

  // These read only.
  virtual Domain readDomain(const std::string& leader) = 0;
  virtual std::optional<nvlink::Partition> readPartition(const std::string& leader, int id) = 0;
  virtual Progress follow(const std::string& leader, const std::string& job) = 0;
  /// Set if the leader must not be written to now, as when it leaks.
  virtual std::optional<Verdict> hazardOf(const std::string& leader) = 0;

  /// Returns the job to follow; empty if it names none.
  virtual std::string request(const std::string& leader, const Action& action) = 0;
};

}  // namespace rackform
