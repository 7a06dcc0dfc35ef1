#pragma once

#include <filesystem>

#include "providers/state/database.hpp"

namespace rackform::state {

/// Creates the tables, or migrates older ones. State from a newer release is refused untouched.
void prepareSchema(Database& database, const std::filesystem::path& file);

}  // namespace rackform::state
