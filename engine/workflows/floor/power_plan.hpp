#pragma once

#include "engine/workflows/floor/power_choice.hpp"

namespace rackform::floor {

/// Pure. Down go compute trays, switch trays, shelves and cooling, and up they come in reverse. A
/// supply stays on under a tray that fails to stop; otherwise no device's failure stops another.
/// Its steps need makeWaiter()'s provider.
Plan planPower(const PowerChoice& choice, const PowerRequest& request, const Scene& scene,
               const Site& site, const Providers& providers);

}  // namespace rackform::floor
