#pragma once

#include <filesystem>
#include <memory>

#include "providers/sim/bmc/machine.hpp"
#include "providers/sim/http/endpoint.hpp"
#include "providers/sim/ssh/shell.hpp"

namespace rackform::sim {

class NvlinkDomain;

/// The two ways into a switch tray's NVOS.
struct SwitchOs {
  std::unique_ptr<Endpoint> api;
  std::unique_ptr<Shell> shell;
};

/// It keeps its state and files in `folder`. The machine must outlive it, and so must the
/// domain, which is null where the site does not manage NVLink.
SwitchOs makeSwitchOs(Machine& machine, const std::filesystem::path& folder, NvlinkDomain* domain);

}  // namespace rackform::sim
