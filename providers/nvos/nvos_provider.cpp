#include "providers/nvos/nvos_provider.hpp"

namespace rackform::nvos {

std::unique_ptr<Provider> makeProvider(const Site&, Secrets&, Notes&, const Clock&) {
  return nullptr;
}

}  // namespace rackform::nvos
