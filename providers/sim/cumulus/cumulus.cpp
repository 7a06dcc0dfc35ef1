#include "providers/sim/cumulus/cumulus.hpp"

namespace rackform::sim {

std::unique_ptr<Endpoint> makeCumulus(const FabricSurroundings& /*surroundings*/) {
  return nullptr;
}

}  // namespace rackform::sim
