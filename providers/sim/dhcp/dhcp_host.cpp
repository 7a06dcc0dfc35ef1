#include "providers/sim/dhcp/dhcp_host.hpp"

namespace rackform::sim {

std::unique_ptr<DhcpHost> makeDhcpHost(const DeviceDescription&, const Clock&, Record&,
                                       const std::filesystem::path&) {
  return nullptr;
}

}  // namespace rackform::sim
