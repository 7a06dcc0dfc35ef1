#pragma once

#include <memory>

#include "engine/run/environment.hpp"

namespace rackform::nvlink {

/// The owner of the steps that arrange partitions. The environment must outlive it.
std::unique_ptr<Provider> makeRunner(const Environment& environment);

}  // namespace rackform::nvlink
