#include "engine/kinds/lowering.hpp"

namespace rackform::kinds {

void lowerGpuModel(const Document& /*document*/, Lowering& /*lowering*/) {}

}  // namespace rackform::kinds
