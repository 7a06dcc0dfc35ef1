#pragma once

// What the hosts' GPUs say of their place in the fabric, and whether that is right.

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "engine/domain/nvlink/partition.hpp"

namespace rackform::nvlink {

struct Gpu {
  Guid guid = 0;  // 0 if it shows none.
  std::string state;
  std::string status;
  std::string cluster;  // Each is empty if it shows none.
  std::string clique;
};

/// Prints what parseGpus reads, and changes nothing.
std::vector<std::string> gpuQuery();
/// Throws Error for any other text.
std::vector<Gpu> parseGpus(std::string_view output);
/// In decimal, or in hex after "0x".
std::optional<Guid> parseGuid(std::string_view text);

/// The GPUs of one tray.
struct Member {
  std::string tray;
  std::vector<Gpu> gpus;
  std::size_t expectedGpus = 0;
  /// Trays with the same one must share their clique. Empty leaves it out of that comparison.
  std::string partition;
  std::optional<int> id;
};

struct Misfit {
  std::string finding;
  std::string advice;
  bool stale = false;  // The GPUs may only have missed the controller's word, which a boot repeats.
};

/// The cluster UUID that more trays show than any other. Empty if there is none.
std::string clusterOf(const std::vector<Member>& rack);

/// By tray, of those that are wrong.
std::map<std::string, Misfit> findMisfits(const std::vector<Member>& rack);

}  // namespace rackform::nvlink
