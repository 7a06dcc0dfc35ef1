#include "engine/kinds/fabric/fabric_lowering.hpp"

namespace rackform::kinds {

void lowerInfiniBand(FabricLowering& /*from*/) {}

}  // namespace rackform::kinds
