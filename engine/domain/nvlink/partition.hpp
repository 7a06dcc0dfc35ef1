#pragma once

// The partitions of one rack's NVLink domain: as declared, and as its controller has them.

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>

namespace rackform::nvlink {

/// A GPU's name on the fabric. It is not the GPU's UUID.
using Guid = std::uint64_t;

/// Holds every GPU of a rack from the factory. Its GPUs show this as their clique, in every rack.
inline constexpr int kDefaultId = 32766;
inline constexpr const char* kDefaultName = "Default Partition";
/// Takes the trays that no partition names, once the default partition cannot.
inline constexpr const char* kUnassigned = "unassigned";

/// What the partitions of a rack share.
inline constexpr int kMulticastGroups = 1024;
/// So many fit even if each of 18 trays has a partition of its own.
inline constexpr int kUsualMulticastLimit = 56;

/// What a partition does when a link between switches fails.
enum class Resiliency : std::uint8_t { FullBandwidth, AdaptiveBandwidth, UserAction };

/// "full-bandwidth", "adaptive-bandwidth", "user-action".
std::string_view nameOf(Resiliency resiliency);
std::optional<Resiliency> resiliencyNamed(std::string_view name);

/// What is left out is chosen when the partition is made, and not managed afterwards.
struct Declared {
  std::optional<int> id;
  std::optional<Resiliency> resiliency;
  std::optional<int> multicastLimit;
};

struct Partition {
  int id = 0;
  std::string name;
  std::optional<Resiliency> resiliency;
  int multicastLimit = 0;
  bool byLocation = false;           // It names its members by their places, and not by GUID.
  std::map<Guid, std::string> gpus;  // With their places.
};

}  // namespace rackform::nvlink
