#include "engine/contract/fabric_infiniband.hpp"

#include <fmt/format.h>

#include <array>

namespace rackform {

std::string pkeyText(PKey key) {
  return fmt::format("{:#x}", key);
}

std::string_view nameOf(Membership membership) {
  return membership == Membership::Full ? "full" : "limited";
}

std::string_view nameOf(SubnetKey key) {
  return std::array{"management", "sm", "sa"}.at(static_cast<std::size_t>(key));
}

}  // namespace rackform
