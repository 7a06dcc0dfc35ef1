#pragma once

#include <memory>

#include "engine/contract/provider.hpp"
#include "engine/contract/secrets.hpp"
#include "engine/contract/site.hpp"
#include "engine/contract/store.hpp"

namespace rackform::nvos {

/// The operating system of the switch trays: its password, its image, their firmware and the
/// NVLink controller. The arguments must outlive it.
std::unique_ptr<Provider> makeProvider(const Site& site, Secrets& secrets, Notes& notes,
                                       const Clock& clock, const Providers& others);

}  // namespace rackform::nvos
