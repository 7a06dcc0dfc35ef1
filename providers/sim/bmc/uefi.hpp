#pragma once

// A host's BIOS attributes and boot options as they leave the factory.

#include <string>
#include <vector>

#include "engine/base/json.hpp"
#include "providers/sim/bmc/state.hpp"
#include "providers/sim/simulator.hpp"

namespace rackform::sim {

json::object factoryBios(const DeviceDescription& device);

struct BootOption {
  std::string reference;
  std::string displayName;
  std::string devicePath;
  BootSource source = BootSource::Nothing;  // Nothing for a port or protocol that is not served.
};

inline constexpr const char* kSystemOption = "Boot0001";
inline constexpr const char* kDriveOption = "Boot0002";

/// In the factory's boot order. A blank disk has none.
std::vector<BootOption> bootOptions(const DeviceDescription& device, const HostState& host);

/// What a host with these settings boots.
BootSource chosenSource(const DeviceDescription& device, const HostState& host);

}  // namespace rackform::sim
