#pragma once

// Firmware bundles as files: what their headers say, and whether they are fit to send.

#include <cstdint>
#include <filesystem>
#include <vector>

#include "engine/contract/site.hpp"

namespace rackform {

enum class BundleCheck : std::uint8_t {
  Header,    // Of the files that are at hand. It is quick.
  Local,     // Also the digest and payload of each PLDM package among them.
  Download,  // Also fetches a bundle that declares no versions, or refuses it.
};

/// Sets each bundle's size and package, and its versions if it declares none: from its header, or
/// else as placeholders. What is wrong with a file becomes its Package::refusal.
void describeBundles(FirmwareBaseline& baseline, BundleCheck check);

/// Where a bundle's declared versions and its header disagree.
std::vector<Diagnostic> contradictionsIn(const FirmwareBaseline& baseline);

/// Like obtain(), and it also refuses a package that is damaged or is for other hardware. It reads
/// the whole file, so it belongs in a preflight.
std::filesystem::path obtainBundle(const Bundle& bundle);

}  // namespace rackform
