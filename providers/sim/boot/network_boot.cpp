#include "providers/sim/boot/network_boot.hpp"

namespace rackform::sim {

std::unique_ptr<BootLoader> makeNetworkBoot(Machine&, Installable&, const Description&,
                                            const std::filesystem::path&, const std::string&) {
  return nullptr;
}

}  // namespace rackform::sim
