#include "engine/kinds/fabric/fabric_lowering.hpp"

namespace rackform::kinds {

void lowerEthernet(FabricLowering& /*from*/) {}

}  // namespace rackform::kinds
