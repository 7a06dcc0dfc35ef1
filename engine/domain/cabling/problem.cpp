#include "engine/domain/cabling/problem.hpp"

#include <array>

namespace rackform::cabling {

std::string_view nameOf(Problem::Kind kind) {
  constexpr std::array kNames{"absent-switch", "missing", "swapped",    "wrong-rail",
                              "miswired",      "slow",    "unexpected", "off-pattern"};
  return kNames.at(static_cast<std::size_t>(kind));
}

}  // namespace rackform::cabling
