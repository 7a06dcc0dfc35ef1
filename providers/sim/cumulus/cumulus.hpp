#pragma once

#include <memory>

#include "providers/sim/fabric/plant.hpp"
#include "providers/sim/http/endpoint.hpp"

namespace rackform::sim {

std::unique_ptr<Endpoint> makeCumulus(const FabricSurroundings& surroundings);

}  // namespace rackform::sim
