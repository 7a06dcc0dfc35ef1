#pragma once

#include <string>
#include <vector>

#include "engine/contract/fabric.hpp"

namespace rackform::cli {

/// The fabrics that have cables: all of them, or the one that --fabric names. Throws Error if that
/// leaves none.
std::vector<const Fabric*> cabledFabrics(const Site& site, const std::string& named);

}  // namespace rackform::cli
