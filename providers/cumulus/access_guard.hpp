#pragma once

#include <string>
#include <vector>

#include "providers/cumulus/config.hpp"

namespace rackform::cumulus {

/// Pure. Says how an edit would touch the switch's management access; empty if it would not.
/// `reachedAt` has the addresses that rackform reaches the switch at.
std::string threatToAccess(const Edit& edit, const Tree& applied, Dialect dialect,
                           const std::vector<std::string>& reachedAt);

}  // namespace rackform::cumulus
