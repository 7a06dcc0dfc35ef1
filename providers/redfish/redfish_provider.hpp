#pragma once

#include <memory>

#include "engine/contract/provider.hpp"
#include "engine/contract/secrets.hpp"
#include "engine/contract/site.hpp"
#include "engine/contract/store.hpp"

namespace rackform::redfish {

/// Power, cooling, BIOS, boot order, BMC accounts, NTP and firmware, for every active device that
/// has a BMC, and the sensors of compute trays. Its pure members use neither the secrets nor the
/// notes.
std::unique_ptr<Provider> makeProvider(const Site& site, Secrets& secrets, Notes& notes,
                                       const Clock& clock, double timeScale = 1);

}  // namespace rackform::redfish
