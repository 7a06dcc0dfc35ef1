#pragma once

#include <filesystem>
#include <memory>

#include "providers/sim/bmc/machine.hpp"
#include "providers/sim/http/endpoint.hpp"
#include "providers/sim/ssh/shell.hpp"

namespace rackform::sim {

/// The two ways into a switch tray's NVOS.
struct SwitchOs {
  std::unique_ptr<Endpoint> api;
  std::unique_ptr<Shell> shell;
};

/// It keeps its state and files in `folder`. The machine must outlive it.
SwitchOs makeSwitchOs(Machine& machine, const std::filesystem::path& folder);

}  // namespace rackform::sim
