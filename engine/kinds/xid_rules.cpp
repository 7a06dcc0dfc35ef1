#include "engine/kinds/lowering.hpp"

namespace rackform::kinds {

void lowerXidRules(const Document& /*document*/, Lowering& /*lowering*/) {}

}  // namespace rackform::kinds
