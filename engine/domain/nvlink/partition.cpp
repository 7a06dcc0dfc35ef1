#include "engine/domain/nvlink/partition.hpp"

namespace rackform::nvlink {

std::string_view nameOf(Resiliency resiliency) {
  if (resiliency == Resiliency::FullBandwidth) return "full-bandwidth";
  return resiliency == Resiliency::UserAction ? "user-action" : "adaptive-bandwidth";
}

std::optional<Resiliency> resiliencyNamed(std::string_view name) {
  for (const auto one :
       {Resiliency::FullBandwidth, Resiliency::AdaptiveBandwidth, Resiliency::UserAction}) {
    if (nameOf(one) == name) return one;
  }
  return std::nullopt;
}

}  // namespace rackform::nvlink
