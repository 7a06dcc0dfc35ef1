#pragma once

// What a site may hold, far above any real one. docs/site.md states each of these.

#include <cstddef>

namespace rackform::config {

inline constexpr std::size_t kMaxFileBytes = std::size_t{16} << 20U;
inline constexpr std::size_t kMaxFolderEntries = 1'000'000;
inline constexpr std::size_t kMaxDepth = 64;
/// In the whole site, with aliases expanded. Long text counts once more for each kBytesPerNode.
inline constexpr std::size_t kMaxNodes = 4'000'000;
inline constexpr std::size_t kBytesPerNode = 100;
/// The names and addresses that all ranges of a site stand for.
inline constexpr std::size_t kMaxExpandedNames = 2'000'000;
inline constexpr std::size_t kMaxDevices = 250'000;
/// Nodes of settings, summed over the devices that they apply to.
inline constexpr std::size_t kMaxDeviceSettings = 20'000'000;
inline constexpr std::size_t kMaxErrors = 1'000;

}  // namespace rackform::config
