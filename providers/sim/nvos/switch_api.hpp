#pragma once

#include <memory>

#include "providers/sim/http/endpoint.hpp"
#include "providers/sim/nvos/switch_system.hpp"

namespace rackform::sim {

/// NVUE's REST API.
std::unique_ptr<Endpoint> makeSwitchApi(std::shared_ptr<SwitchSystem> system);

}  // namespace rackform::sim
