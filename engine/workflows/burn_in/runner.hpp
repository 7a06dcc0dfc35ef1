#pragma once

#include <memory>

#include "engine/run/environment.hpp"

namespace rackform::burn_in {

/// The owner of burn-in's steps. It works through the capabilities of the environment's providers,
/// and the environment must outlive it.
std::unique_ptr<Provider> makeRunner(const Environment& environment);

}  // namespace rackform::burn_in
