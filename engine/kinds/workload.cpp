#include "engine/kinds/lowering.hpp"

namespace rackform::kinds {

void lowerWorkload(const Document& /*document*/, Lowering& /*lowering*/) {}

}  // namespace rackform::kinds
