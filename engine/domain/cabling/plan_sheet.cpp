#include "engine/domain/cabling/plan_sheet.hpp"

#include "engine/base/error.hpp"

namespace rackform::cabling {

fabric::Design readPlan(const std::vector<Sheet>& /*sheets*/) {
  throw Error("not built");
}

std::string planSheet(const fabric::Design& /*design*/) {
  throw Error("not built");
}

}  // namespace rackform::cabling
