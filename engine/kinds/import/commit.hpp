#pragma once

#include <filesystem>
#include <vector>

#include "engine/base/files.hpp"
#include "engine/kinds/import/import.hpp"

namespace rackform::delivery {

/// Keeps other imports out of the folder while the descriptor lives; they would hand out the same
/// addresses. Throws Error if one is under way.
Descriptor lockForImport(const std::filesystem::path& folder);

/// Writes all the files, or throws an Error and leaves everything as it was. All are on disk under
/// hidden names before the first takes its place.
void commitFiles(const std::vector<FileChange>& files);

}  // namespace rackform::delivery
