#pragma once

#include <filesystem>

#include "engine/contract/intents.hpp"

namespace rackform {

/// The artifact as a file on this machine, with its digest checked. A URL is downloaded into the
/// user's cache, once. Any thread may call, and a second call is cheap. Throws InvalidInput.
std::filesystem::path obtain(const Artifact& artifact);

}  // namespace rackform
