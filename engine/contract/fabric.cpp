#include "engine/contract/fabric.hpp"

#include <array>

#include "engine/contract/site.hpp"

namespace rackform {

std::string_view nameOf(Fabric::Type type) {
  constexpr std::array kNames{"infiniband", "spectrum-x", "ethernet", "nvlink"};
  return kNames.at(static_cast<std::size_t>(type));
}

const Fabric* scaleOutFabricOf(const Site& site) {
  for (const auto& [name, fabric] : site.fabrics) {
    if (fabric->isScaleOut()) return fabric.get();
  }
  return nullptr;
}

const Fabric* nvlinkFabricOf(const Site& site) {
  for (const auto& [name, fabric] : site.fabrics) {
    if (fabric->type == Fabric::Type::Nvlink) return fabric.get();
  }
  return nullptr;
}

}  // namespace rackform
