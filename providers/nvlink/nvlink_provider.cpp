#include "providers/nvlink/nvlink_provider.hpp"

namespace rackform::nvlink {

std::unique_ptr<Provider> makeProvider(const Site& /*site*/, Secrets& /*secrets*/, Notes& /*notes*/,
                                       const Clock& /*clock*/, const Providers& /*others*/) {
  return nullptr;
}

}  // namespace rackform::nvlink
