#include <array>

#include "cli/stand_ins.hpp"
#include "engine/contract/fabric.hpp"
#include "engine/contract/fabric_infiniband.hpp"
#include "providers/sim/infiniband/keys.hpp"

namespace rackform::cli {
namespace {

/// In the order of SubnetKey.
constexpr std::array kStandInKeys{sim::kManagementKey, sim::kSmKey, sim::kSaKey};

}  // namespace

/// The mark is in a reference's folder, which no plan shows and no rehearsal reads.
void substituteSubnetKeys(Site& site) {
  for (auto& [name, declared] : site.fabrics) {
    if (!declared->infiniBand || declared->infiniBand->keys.empty()) continue;
    InfiniBandIntent subnet = *declared->infiniBand;
    for (auto& [key, reference] : subnet.keys)
      reference.directory = kStandInKeys.at(static_cast<std::size_t>(key));
    Fabric rehearsed = *declared;
    rehearsed.infiniBand = std::make_shared<const InfiniBandIntent>(std::move(subnet));
    declared = std::make_shared<const Fabric>(std::move(rehearsed));
  }
}

const char* standInSubnetKey(const SecretRef& reference) {
  for (const char* key : kStandInKeys) {
    if (reference.directory == key) return key;
  }
  return nullptr;
}

}  // namespace rackform::cli
