#include "providers/infiniband/infiniband_provider.hpp"

namespace rackform::infiniband {

std::unique_ptr<Provider> makeProvider(const Site& /*site*/, Secrets& /*secrets*/, Notes& /*notes*/,
                                       const Clock& /*clock*/, const Providers& /*others*/) {
  return nullptr;
}

}  // namespace rackform::infiniband
