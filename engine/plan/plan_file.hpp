#pragma once

#include <filesystem>
#include <string>

#include "engine/plan/plan.hpp"

namespace rackform {

/// A plan, and where it came from. The site itself is not copied in: apply reads it again for
/// addresses and secret references, and refuses if it now asks something else of a device.
struct SavedPlan {
  Plan plan;
  std::filesystem::path site;
  std::filesystem::path state;  // The folder that holds its journal.
  bool simulated = false;
};

/// Paths are saved relative to the file, so that a checkout may move together with its plan.
void savePlan(const std::filesystem::path& file, const SavedPlan& saved);

/// Whether the file was written by savePlan, whole or not, rather than being a site.
bool looksLikePlan(const std::filesystem::path& file);

/// Throws Error for a file that is cut off, edited, or from a newer release.
SavedPlan loadPlan(const std::filesystem::path& file);

}  // namespace rackform
