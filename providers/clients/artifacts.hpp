#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "engine/contract/intents.hpp"

namespace rackform {

/// The artifact as a file on this machine, with its digest checked. A URL is downloaded into the
/// user's cache, once. Any thread may call, and a second call is cheap. Throws InvalidInput.
std::filesystem::path obtain(const Artifact& artifact);

/// Where the artifact lies, if it is on this machine already. Nothing is fetched or checked.
std::optional<std::filesystem::path> locate(const Artifact& artifact);

/// Its file or its URL, fit for a message.
std::string sourceOf(const Artifact& artifact);

}  // namespace rackform
