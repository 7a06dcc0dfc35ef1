#pragma once

// A host's BIOS attributes and boot options as they leave the factory.

#include <string>
#include <vector>

#include "engine/base/json.hpp"
#include "providers/sim/simulator.hpp"

namespace rackform::sim {

json::object factoryBios(const DeviceDescription& device);

struct BootOption {
  std::string reference;
  std::string displayName;
  std::string devicePath;
};

/// In the factory's boot order.
std::vector<BootOption> bootOptions(const DeviceDescription& device);

}  // namespace rackform::sim
