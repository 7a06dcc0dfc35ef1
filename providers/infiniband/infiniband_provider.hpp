#pragma once

#include <memory>

#include "engine/contract/provider.hpp"
#include "engine/contract/secrets.hpp"
#include "engine/contract/site.hpp"
#include "engine/contract/store.hpp"

namespace rackform::infiniband {

/// Null if the site has nothing for it to manage. The arguments must outlive it.
std::unique_ptr<Provider> makeProvider(const Site& site, Secrets& secrets, Notes& notes,
                                       const Clock& clock, const Providers& others);

}  // namespace rackform::infiniband
