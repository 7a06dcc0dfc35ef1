#include "engine/kinds/fabric/fabric_lowering.hpp"

namespace rackform::kinds {

void lowerNvlink(FabricLowering& /*from*/) {}

}  // namespace rackform::kinds
