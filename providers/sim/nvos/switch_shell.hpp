#pragma once

#include <memory>

#include "providers/sim/nvos/switch_system.hpp"
#include "providers/sim/ssh/shell.hpp"

namespace rackform::sim {

/// NVOS over SSH: the forced change of password, uploads, and a few commands about files.
std::unique_ptr<Shell> makeSwitchShell(std::shared_ptr<SwitchSystem> system);

}  // namespace rackform::sim
