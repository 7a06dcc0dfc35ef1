#pragma once

#include <string>
#include <vector>

#include "providers/sim/bmc/machine.hpp"

namespace rackform::sim {

struct Upload {
  std::string pushUri;
  std::string sha256;
  std::vector<const Component*> targets;  // At least one, and all on the HMC or none.
  bool force = false;
};

/// Starts flashing those of the targets that the bundle has an image for. No flash may be running.
const Flash& startFlash(Machine& machine, const Upload& upload);

}  // namespace rackform::sim
