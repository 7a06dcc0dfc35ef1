#pragma once

// The cables of the site's fabrics as they were really laid, faults included. Managers show it and
// program it; hosts and jobs feel it.

#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "providers/sim/faults.hpp"
#include "providers/sim/record.hpp"

namespace rackform::sim {

struct PlantPort {
  std::string node;  // A switch or a host.
  std::string port;  // "7", "swp4s0" or "mlx5_0".

  auto operator<=>(const PlantPort&) const = default;
};

struct PlantLink {
  PlantPort lower;
  PlantPort upper;
  double gbps = 0;
};

class Plant {
 public:
  Plant() = default;
  Plant(const Plant&) = delete;
  Plant& operator=(const Plant&) = delete;
  virtual ~Plant() = default;

  virtual const FabricDescription& description() const = 0;
  virtual bool isSwitch(const std::string& node) const = 0;
  /// False for a dead switch, and for a host that is not running.
  virtual bool isUp(const std::string& node) const = 0;

  /// Those that are up now.
  virtual std::vector<PlantLink> links() const = 0;
  virtual std::vector<PlantLink> linksOf(const std::string& node) const = 0;

  /// A switch's, with an empty port; or an adapter's, which is also its port's.
  virtual std::uint64_t guidOf(const PlantPort& port) const = 0;

  /// Set by the subnet manager: a host port's table of partition keys, with 0x8000 for full
  /// membership. Left unset, every port is a full member of the default partition.
  std::function<std::vector<std::uint16_t>(const PlantPort& port)> keysOf;
  /// Set by each Ethernet switch, under its name: whether it speaks BGP on a port now. A switch
  /// with no entry does on all.
  std::map<std::string, std::function<bool(const std::string& port)>> peersOn;
};

/// What a device that manages a fabric is given. The references outlive it.
struct FabricSurroundings {
  const DeviceDescription& device;
  Traps faults;
  Plant& plant;
  const Clock& clock;
  Record& record;
  std::filesystem::path folder;  // Its own, for what it keeps between commands.
};

}  // namespace rackform::sim
