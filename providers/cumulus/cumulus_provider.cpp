#include "providers/cumulus/cumulus_provider.hpp"

namespace rackform::cumulus {

std::unique_ptr<Provider> makeProvider(const Site& /*site*/, Secrets& /*secrets*/, Notes& /*notes*/,
                                       const Clock& /*clock*/, const Providers& /*others*/) {
  return nullptr;
}

}  // namespace rackform::cumulus
