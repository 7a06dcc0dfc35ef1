#include "providers/dhcp/dhcp_provider.hpp"

namespace rackform::dhcp {

std::unique_ptr<Provider> makeProvider(const Site&, Secrets&, Notes&, const Clock&) {
  return nullptr;
}

}  // namespace rackform::dhcp
