#include "providers/sim/infiniband/managers.hpp"

namespace rackform::sim {

std::unique_ptr<Endpoint> makeUfm(const FabricSurroundings& /*surroundings*/) {
  return nullptr;
}

std::unique_ptr<Shell> makeOpenSmHost(const FabricSurroundings& /*surroundings*/) {
  return nullptr;
}

}  // namespace rackform::sim
