#pragma once

#include <memory>

#include "engine/contract/provider.hpp"
#include "engine/contract/secrets.hpp"
#include "engine/contract/site.hpp"
#include "engine/contract/store.hpp"

namespace rackform::dhcp {

/// DHCP and DNS, through dnsmasq. Null if the site asks for none.
/// The arguments must outlive it.
std::unique_ptr<Provider> makeProvider(const Site& site, Secrets& secrets, Notes& notes,
                                       const Clock& clock);

}  // namespace rackform::dhcp
