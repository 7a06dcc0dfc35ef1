#include "providers/boot/boot_provider.hpp"

namespace rackform::boot {

std::unique_ptr<Provider> makeProvider(const Site&, Secrets&, Notes&, const Clock&,
                                       const Providers&) {
  return nullptr;
}

}  // namespace rackform::boot
