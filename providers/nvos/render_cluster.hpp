#pragma once

#include <vector>

#include "engine/contract/provider.hpp"
#include "engine/contract/site.hpp"

namespace rackform::nvos {

/// Pure. Empty unless the switch leads its rack's NVLink.
std::vector<RenderedFile> renderCluster(const Site& site, const Device& device);

}  // namespace rackform::nvos
