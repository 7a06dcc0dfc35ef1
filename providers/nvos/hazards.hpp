#pragma once

// Whether a switch tray is safe to change. Its BMC decides, since that has the pinned serial
// number.

#include <optional>

#include "engine/contract/provider.hpp"

namespace rackform::nvos {

/// Reads only. Set if the tray leaks, is another unit, or is being flashed through its BMC. Throws
/// as a step's check does if the BMC cannot be read.
std::optional<Report> findHazard(const Providers& others, const Step& write,
                                 const Attempt& attempt);

}  // namespace rackform::nvos
