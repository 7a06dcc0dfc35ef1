#pragma once

#include <memory>

#include "providers/sim/fabric/plant.hpp"
#include "providers/sim/http/endpoint.hpp"
#include "providers/sim/ssh/shell.hpp"

namespace rackform::sim {

std::unique_ptr<Endpoint> makeUfm(const FabricSurroundings& surroundings);
std::unique_ptr<Shell> makeOpenSmHost(const FabricSurroundings& surroundings);

}  // namespace rackform::sim
