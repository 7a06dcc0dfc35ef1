#include "engine/kinds/lowering.hpp"

namespace rackform::kinds {

void lowerNcclProfile(const Document& document, Lowering& lowering) {
  if (!document.name().isScalar()) return;
  lowering.ncclProfiles[document.name().text] = &document.spec()["environment"];
}

}  // namespace rackform::kinds
