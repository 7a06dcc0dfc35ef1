#pragma once

#include <string>
#include <vector>

#include "engine/domain/cabling/compare.hpp"
#include "engine/inventory/inventory.hpp"

namespace rackform::cabling {

/// What `--target` and `--exclude` choose among a site's devices and the nodes of its designs, of
/// which many are no devices. A switch also has the label `tier`.
/// Throws Error as Inventory::select does, and if no target is among those nodes.
Focus focusOn(const std::vector<std::string>& targets, const std::vector<std::string>& excludes,
              const std::vector<const fabric::Design*>& designs, const Inventory& inventory = {});

}  // namespace rackform::cabling
